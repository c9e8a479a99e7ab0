import pytest

from domain.errors import UsageError
from domain.suite.cases import Check

MIXED = "q,__expected1,__expected2\na,contains:x,llm-rubric: kind\nb,python:True,llm-rubric: short\n"


def test_special_columns_shape_the_case(read):
    text = (
        "Word,__prefix,__suffix,__description,__metadata:tags[],__expected,__expected2\n"
        'tea,Hi. , Thanks.,d,"a, b\\,c",icontains: {{word}},not-is-json\n'
    )
    [case] = read("a.csv", text, "Say {{ word }}.").cases
    assert case.turns == ("Hi. Say tea. Thanks.",)
    assert case.checks == (Check(type="icontains", values=("tea",)), Check(type="is-json", negated=True))
    assert case.metadata == {"word": "tea", "description": "d", "tags": ["a", "b,c"]}


def test_a_value_is_never_expanded_again(read):
    assert read("a.csv", "a,b\n{{b}},\\1", "{{a}} {{b}}").cases[0].turns == ("{{b}} \\1",)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "--template"),
        ("{{q}} {{nope}}", r"\{\{nope\}\}"),
        ("{{nope}}", r"\{\{nope\}\}"),
        ("q", "no placeholder"),
        ("{% if q %}{{q}}{% endif %}", "tag"),
    ],
)
def test_a_template_that_does_not_fit_is_refused(read, template, message):
    with pytest.raises(UsageError, match=message):
        read("a.csv", MIXED, template)


def test_unsupported_checks_are_named_together(read):
    with pytest.raises(UsageError, match=r"llm-rubric in row 2, row 3\n  python in row 3\n.*--drop-unsupported-checks"):
        read("a.csv", MIXED, "{{q}}")


def test_unsupported_checks_are_dropped_on_request(read):
    found = read("a.csv", MIXED, "{{q}}", drop_unsupported_checks=True)
    assert ([len(case.checks) for case in found.cases], found.dropped_checks) == ([1, 0], ["llm-rubric", "python"])


def test_an_assert_list_does_not_pass_for_metadata(read):
    with pytest.raises(UsageError, match="assert in case 1"):
        read("a.yaml", "- prompt: a\n  assert: [{type: contains, value: b}]")
