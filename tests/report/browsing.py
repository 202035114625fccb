"""Reads and works a report in the browser."""

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


def draw_all(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.wait_for_function(
        "() => [...document.querySelectorAll('.plot')].every(p => p.layout || !p.clientWidth)"
    )


def leaderboard(page):
    """The visible rows, by label and then by column, each cell as its lines of text."""
    table = page.locator("table.leaderboard")
    columns = table.locator("thead th").all_text_contents()
    lines = table.locator("tbody:visible tr:first-child").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim().split('\\n')))"
    )
    return {line[0][0]: dict(zip(columns, line, strict=True)) for line in lines}


def agrees(text, value):
    """Whether the text is the value, rounded to the digits that it shows."""
    digits, _, power = text.strip("~()").replace(",", "").partition("e")
    unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
    return abs(float(digits) * 10.0 ** int(power or 0) - value) <= 0.5001 * unit


def chart(page, name):
    """Its card, once it is drawn."""
    card = page.locator(f'[data-name="{name}"]').first
    card.scroll_into_view_if_needed()
    card.locator(".main-svg").first.wait_for()
    return card


def ranges(card):
    """The ends of its x axis, then those of its y axis."""
    return card.locator(".plot").evaluate("p => [...p.layout.xaxis.range, ...p.layout.yaxis.range]")


def toggle(page, label):
    page.locator("#entries").get_by_role("button", name=label, exact=True).click()
