"""How a person might handle each kind of control. Each function may return the value that should then show."""

import numpy as np
from PIL import Image

import nmf_core as nmf
from tests.browser.inputs import write_spectra
from tests.core.readers import vendors

#: What is typed into a field, by its label. Runs stay small, so that the checks can repeat them.
_TYPED = {
    "Most steps": ["", "1", "30", "120", "300", "many"],
    "Or type names": ["", "3 to 6", "s2 to s4", "nobody"],
    "Sample = amount": ["", "1 = 0.4; 2 = 0.1; 3 = 0.7", "s1 = 0.4; s2 to s3 = 0", "s1: much"],
    "Samples in each run": ["", "4", "6, 6", "7"],
    "Ranks": ["1 to 3", "2, 4", "3", "0", "some"],
    "Rank: values": ["1 to 3", "2, 4", "900", ""],
    "Name": ["", "salt", "<b>x</b>", "=1+1"],
    "Seed": ["0", "1", "20240101"],
    "Samples": ["10", "25", "60"],
    "Channels": ["10", "50", "120"],
    "From": ["0.2", "10", "410", "600"],
    "To": ["0.8", "50", "460", "1200"],
    "Grid of the spectra (rows × columns)": ["", "3 × 4", "5"],
    "Each sample is an image of (height × width)": ["", "8 × 10", "3 × 4"],
    "Name of the axis": ["", "<b>Shift</b>"],
    "Name of the values": ["", "=Counts"],
}


def write_files(folder):
    """Returns what to upload as data, as references, as errors and as amounts."""
    mixtures = nmf.example("mixtures", samples=12, features=80, noise=0.03)
    gappy = np.where(np.random.default_rng(0).uniform(size=(12, 80)) < 0.05, np.nan, mixtures.matrix)
    uneven = mixtures.matrix + np.random.default_rng(0).normal(size=(12, 80)) * (np.arange(80) < 10) * 0.3
    counts = np.random.default_rng(0).poisson(30 * mixtures.matrix.clip(0)).astype(float)
    counts[3, 40] += 900  # a spike
    frames = [
        Image.fromarray((row.reshape(16, 16).clip(0, 1) * 255).astype(np.uint8))
        for row in nmf.example("parts").matrix[:20]
    ]
    frames[0].save(folder / "stack.tif", save_all=True, append_images=frames[1:])
    frames[0].resize((48, 48)).save(folder / "single.png")
    Image.merge("RGB", frames[:3]).save(folder / "colours.png")
    (folder / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n nonsense")
    (folder / "doubt.txt").write_text("400\t1,234\t2,000\n401\t2,345\t3,000\n402\t1,111\t4,000\n")
    nmf.fit(mixtures, 2, "gibbs", max_iter=60, prior_strength=3, known=mixtures.truth.bases[:1]).save(
        folder / "saved.nmf"
    )
    spectra = {
        "mix": mixtures.matrix,
        "gappy": gappy,
        "uneven": uneven,
        "counts": counts,
        "one": mixtures.matrix[:1],
        "low": mixtures.matrix - 2,
    }
    data = [write_spectra(folder / f"{name}.csv", matrix=matrix) for name, matrix in spectra.items()]
    data += [folder / name for name in ("mix.csv", "stack.tif", "single.png", "broken.png", "doubt.txt", "saved.nmf")]
    errors = write_spectra(folder / "mix_errors.csv", matrix=0.02 + 0.05 * np.abs(mixtures.matrix))
    data.append([folder / "mix.csv", errors])
    data += [[folder / "mix.csv", folder / "single.png"], folder / "map.wdf", folder / "colours.png"]
    (folder / "map.wdf").write_bytes(vendors.wdf(mixtures.matrix.reshape(3, 4, 80)).getvalue())
    pure = write_spectra(folder / "pure.csv", ["salt", "sugar", "sand"], mixtures.truth.bases)
    (amounts := folder / "amounts.csv").write_text("sample,salt,chalk\ns0,0.5,0.1\ns1,0.2,\ns5,0.9,0.4\n")
    references = [pure, pure, pure, folder / "doubt.txt", folder / "saved.nmf", folder / "broken.png"]
    return data, references, [errors, errors, errors, pure], [amounts, amounts, folder / "broken.png"]


def button(walk, element, control):
    target = element.locator("button:visible, a:visible").first
    target.dblclick(delay=walk.random.choice([0, 120])) if walk.random.random() < 0.25 else target.click()


link = button


def radio(walk, element, control):
    option = walk.random.choice(element.locator("label:has(input), button[role=radio]").all())
    text = option.inner_text().strip()
    option.click()
    return text


def toggle(walk, element, control):
    element.locator("label").first.click()
    return not control["value"]


def _open_list(walk, element):
    element.locator("input").click()
    options = walk.tab.page.get_by_role("option")
    options.first.wait_for()
    return walk.random.choice(options.all()[:8])


def drop_down(walk, element, control):
    _open_list(walk, element).click()


def several(walk, element, control):
    removers = element.get_by_role("button", name="Remove").all()
    if removers and walk.random.random() < 0.6:
        walk.random.choice(removers).click()
    else:
        _open_list(walk, element).click()
    walk.tab.page.keyboard.press("Escape")


def number(walk, element, control):
    """Ends with Enter or Tab, or leaves the text for the next click to send."""
    low = int(float(control["low"] or 1)) if abs(float(control["low"] or 1)) < 1e6 else 1
    usual = [""] * (control["kind"] == "text") + [
        str(n) for n in range(low, int(min(low + 5, float(control["high"] or 99))) + 1)
    ]
    typed = walk.random.choice(_TYPED.get(control["label"], usual))
    element.locator("input").fill(typed)
    if walk.is_hasty:
        return None
    element.locator("input").press(walk.random.choice(["Enter", "Tab"]))
    return typed if control["label"] in ("Rank", "Seed", "Chains") else None


text = number


def slider(walk, element, control):
    for _ in range(walk.random.choice([1, 1, 3])):
        element.get_by_role("slider").press(walk.random.choice(["ArrowLeft", "ArrowRight"]))
    walk.tab.page.wait_for_timeout(250)  # a slider waits for the keys to rest


def upload(walk, element, control):
    if control["label"].startswith("Or a whole"):
        files = walk.subfolder
    elif "amounts" in control["label"]:
        files = walk.random.choice(walk.amounts)
    elif "errors" in control["label"].lower():
        files = walk.random.choice(walk.errors)
    else:
        files = walk.random.choice(walk.references if control["label"].startswith("References") else walk.uploads)
    with walk.tab.page.expect_response("**/_stcore/upload_file/**"):
        element.locator("input").set_input_files(files)
    walk.tab.page.wait_for_timeout(300)


def chart(walk, element, control):
    """A click, or a drag that zooms or draws a region."""
    area, mouse = element.locator(".nsewdrag").first, walk.tab.page.mouse
    area.scroll_into_view_if_needed()
    if box := area.bounding_box():
        x, y = (
            box[start] + box[size] * walk.random.uniform(0.1, 0.7) for start, size in (("x", "width"), ("y", "height"))
        )
        reach = walk.random.choice([0, 0, 30])
        mouse.move(x, y)
        mouse.down()
        mouse.move(x + reach, y + reach, steps=3)
        mouse.up()
        walk.tab.page.keyboard.press(
            walk.random.choice(["Shift", "ArrowLeft", "ArrowDown", "Shift+ArrowRight", "PageDown"])
        )


def scrub(walk, element, control):
    slider = element.locator("input")
    slider.fill(str(walk.random.choice([0, walk.random.randint(0, int(slider.get_attribute("max")))])))
    walk.tab.page.wait_for_timeout(300)
