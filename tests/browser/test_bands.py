import csv
import io

import numpy as np
import pytest


@pytest.mark.slow
def test_from_the_nitrate_files_to_molar_amounts_with_bands(visit, real_data):
    folder, tab = real_data / "ftir_nitrate", visit("/data").settle()
    tab.upload([folder / "X_run1.csv", folder / "X_train.csv"])
    tab.see("13 spectra")
    tab.settle().go("Fit")
    tab.settle().choose("Known spectra")
    tab.page.get_by_test_id("stFileUploader").filter(has_text="References").locator("input").set_input_files(
        folder / "X_ref.csv"
    )
    tab.see("5 known spectra held fixed")
    tab.settle().go("Uncertainty")
    tab.see("only the amounts are uncertain")
    header, *rows = csv.reader(io.StringIO(tab.settle().download("Amounts with their bands").decode("utf-8-sig")))
    first = header.index("Component 2 [multiples of its reference]")
    amounts, lower, upper = (
        np.array([row[first : first + 6] for row in rows], float).reshape(13, 2, 3).transpose(2, 0, 1)
    )
    assays = np.vstack(
        [np.loadtxt(folder / name, delimiter=",", encoding="utf-8-sig") for name in ("Y_run1.csv", "Y_train.csv")]
    )
    assert np.sqrt(np.mean((amounts - assays) ** 2, axis=0)).max() < 0.1
    assert ((lower <= assays) & (assays <= upper)).sum() >= 22


@pytest.mark.slow
def test_the_pointer_and_the_keys_give_figures_and_move_the_mark(visit):
    tab = visit("/uncertainty?data=toy&method=hals&rank=3").settle()
    tab.click("Fit now")
    tab.see("The bands' width comes")

    def mark(name):
        return tab.settle().plot(name).evaluate("plot => plot.layout.shapes?.find(shape => shape.name === 'mark')?.x0")

    tab.settle().plot("c1").click(position={"x": 300, "y": 70})
    tab.see("Component 2 at")
    before = mark("c1")
    tab.page.keyboard.press("ArrowRight")
    assert mark("c1") > before
    tab.page.keyboard.press("PageDown")
    tab.see("Component 3 at")
    assert (mark("c1"), mark("c2") > before) == (None, True)
    tab.plot("c0").hover(position={"x": 300, "y": 70})
    tab.see("Fits equally well: ")
