// Lists the controls on the page, and marks each with its place in the list. A new control is found by itself.
() => {
  const clean = element => element?.innerText.replaceAll("\u2060", "").trim() ?? ""
  const kinds = {
    stButton: "button", stPageLink: "link", stRadio: "radio", stButtonGroup: "radio", stCheckbox: "toggle",
    stSelectbox: "drop_down", stMultiSelect: "several", stNumberInput: "number", stTextInput: "text", stSlider: "slider",
    stFileUploader: "upload",
  }
  const controls = []
  const add = (element, control) => {
    if (!element.checkVisibility() || !element.offsetHeight || element.closest("[data-stale=true], [data-testid=stSidebar][data-collapsed=true]")) return
    element.dataset.walk = controls.length
    controls.push({ place: controls.length, ...control })
  }
  document.querySelectorAll("[data-walk]").forEach(element => delete element.dataset.walk)
  for (const element of document.querySelectorAll(Object.keys(kinds).map(id => `[data-testid=${id}]`).join())) {
    const kind = kinds[element.dataset.testid]
    const input = element.querySelector(["button", "link"].includes(kind) ? "button, a" : "input, [role=radio]")
    const label = clean(element.querySelector("[data-testid=stMarkdownContainer]"))
    const value = {
      radio: () => clean(element.querySelector("label:has(:checked), [aria-checked=true]")),
      toggle: () => input.checked,
      slider: () => clean(element.querySelector("[data-testid=stSliderThumbValue]")),
    }[kind]?.() ?? input?.value
    const name = element.dataset.testid === "stButtonGroup" ? "View" : label
    add(element, { kind, label: name, value, isEnabled: !input?.disabled, low: input?.min, high: input?.max })
  }
  for (const plot of document.querySelectorAll(".nmf-plot:has(.nsewdrag)")) add(plot, { kind: "chart", label: "chart", isEnabled: true })
  for (const bar of document.querySelectorAll(".nmf-scrub")) add(bar, { kind: "scrub", label: "scrub", isEnabled: true })
  return {
    controls,
    isSidebarClosed: Boolean(document.querySelector("[data-testid=stSidebar][data-collapsed=true]")),
    title: clean(document.querySelector(".st-key-experiment [data-testid=stCaptionContainer]")),
    text: clean(document.querySelector("[data-testid=stMain]")),
    status: clean(document.querySelector(".st-key-board_fit .nmf-status")),
    caption: clean(document.querySelector("[class*=_figure] .nmf-board:has(.nmf-plot) .nmf-status")),
    exceptions: [...document.querySelectorAll("[data-testid=stException]")].map(clean),
    canDownload: [...document.querySelectorAll("[data-testid=stPopoverButton]")].some(b => /Download/.test(b.innerText) && !b.disabled),
  }
}
