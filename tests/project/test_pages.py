"""The README, the vignettes and the docs print what they show."""

import pytest

from vignettes.check import agree, check_page, pages, unmet_needs


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_page_prints_what_it_shows(page):
    if needs := unmet_needs(page):
        pytest.skip(f"{', '.join(needs)} is not set")
    problems = check_page(page)
    assert not problems, "\n".join([*problems, "If that is right, run: python vignettes/check.py --update"])


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("x1  0.123", "x1 0.124", True),
        ("x1 -0.000", "x1  0.001", True),
        ("312.45", "312.91", True),
        ("0.123", "0.128", False),
        ("d = 2", "d = 3", False),
        ("1e-05", "0.0001", False),
        ("x1 0.1", "x2 0.1", False),
        ("", "0.1", False),
    ],
)
def test_only_rounding_noise_is_forgiven(shown, printed, same):
    assert agree(shown, printed) is same


def test_a_stale_page_fails_and_update_mends_it(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nx = 6\n```\n\nProse.\n\n<!-- not run: it fails -->\n```python\n1 / 0\n```\n\n"
        "```python\nimport matplotlib.pyplot as plt\nplt.plot([x])\nprint(x * 7)\n```\n\n```text\n41\n```\n"
        "\n![A point](figures/point.png)\n"
    )
    assert len(check_page(page)) == 2
    assert check_page(page, update=True) == []
    assert "```text\n42\n```" in page.read_text()
    assert (tmp_path / "figures" / "point.png").is_file()
    assert check_page(page) == []


def test_a_slow_block_runs_on_request(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- slow -->\n```python\nprint(1)\n```\n")
    assert (len(check_page(page)), len(check_page(page, slow=True))) == (0, 1)
    check_page(page, update=True)
    assert page.read_text() == "<!-- slow -->\n```python\nprint(1)\n```\n\n```text\n1\n```\n"
