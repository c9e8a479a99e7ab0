- tool: refund
  # {call} differs each time that the model is asked, as a real model's wording does.
  arguments: {order: 17, reason: "It arrived broken ({call})."}
- reply: Order 17 is refunded.
