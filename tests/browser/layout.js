// Lists whatever is cut off or covered on the page. Empty if nothing is.
() => {
  const faults = []
  const box = element => element.getBoundingClientRect()
  const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility() && box(e).width)
  const overlap = (a, b, slack) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack
  for (const element of shown("[data-testid=stMain], .katex-display"))
    if (element.scrollWidth > element.clientWidth + 3) faults.push(`Too wide: ${element.textContent.slice(0, 40)}`)
  for (const element of shown("[data-testid=stMainMenu], [data-testid=stMain] :is(button, input):not([data-testid=stDataFrame] *, [data-testid=stSlider] *)"))
    if (box(element).right > document.documentElement.clientWidth + 1) faults.push(`Off screen: ${element.innerText || element.ariaLabel || element.dataset.testid}`)
  for (const plot of shown(".nmf-plot")) {
    const [frame, name] = [box(plot), plot.dataset.name]
    const within = selector => [...plot.querySelectorAll(selector)].filter(e => e.textContent.trim() && box(e).width)
    const words = within(".gtitle, .xtitle, .ytitle, .xtick text, .ytick text, .legend:has(.legendtext) .bg + .scrollbox, .cbaxis text")
    const labels = within(".textpoint text")
    for (const word of [...words.filter(word => !word.matches(".scrollbox")), ...within(".legendtext").slice(0, 4)]) {
      const { left, right, top, bottom } = box(word)
      if (Math.max(frame.left - left, right - frame.right, frame.top - top, bottom - frame.bottom) > 4)
        faults.push(`${name}: "${word.textContent}" is cut off`)
    }
    const all = [...words, ...labels, plot.querySelector(".nmf-menu-button")]
    for (const [index, one] of all.entries())
      for (const other of all.slice(index + 1))
        if (!one.matches("[transform*=rotate]:not(.ytitle)") && overlap(box(one), box(other), 6))
          faults.push(`${name}: "${other.textContent}" covers "${one.textContent}"`)
  }
  return faults
}
