import re
from pathlib import Path

from deploy.settings import Settings


def test_the_example_names_every_setting_and_no_other():
    example = (Path(__file__).parents[2] / ".env.example").read_text()

    assert set(re.findall(r"^# ([A-Z_]+)=", example, re.MULTILINE)) == {name.upper() for name in Settings.model_fields}
