import { localDev } from "eve/channels/auth";
import { eveChannel } from "eve/channels/eve";

export default eveChannel({
  auth: [
    (request: Request) => {
      const token = process.env.OUTLAST_SERVICE_TOKEN;
      return token && request.headers.get("authorization") === `Bearer ${token}`
        ? { authenticator: "outlast", principalType: "service", principalId: "outlast", attributes: {} }
        : null;
    },
    localDev(),
  ],
});
