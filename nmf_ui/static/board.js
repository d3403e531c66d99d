// Draws the frames that Python builds (see board.py), and fetches new ones while a run is live.

const { add, addMenu, moveShapes, render, sleep } = window.nmf // from charts.js

// Gives Plotly, or null if its script could not be fetched. The next call then tries again.
function loadPlotly() {
  return (window.nmf.plotly ??= new Promise(resolve => {
    const script = add(document.head, "script", { src: `${window.nmf.base}/nmf/plotly.js` })
    script.onload = () => resolve(window.Plotly)
    script.onerror = () => {
      script.remove()
      window.nmf.plotly = null
      resolve(null)
    }
  }))
}

// How far each key moves a mark: to the right, down, and on to another component.
const KEYS = {
  ArrowLeft: [-1, 0, 0], ArrowRight: [1, 0, 0], ArrowUp: [0, -1, 0], ArrowDown: [0, 1, 0], PageUp: [0, 0, -1], PageDown: [0, 0, 1],
}

const MOST_DABS = 300 // of a stroke, so that it fits in an address

class Board {
  constructor(parent) {
    this.root = add(parent, "div", { className: "nmf-board" })
    this.status = add(this.root, "div", { className: "nmf-status" })
    this.progress = add(this.root, "progress", { hidden: true })
    this.grid = add(this.root, "div", { className: "nmf-grid" })
    this.bar = add(this.root, "div", { className: "nmf-scrub", hidden: true })
    this.label = add(this.bar, "span")
    this.play = add(this.bar, "button", { textContent: "Play", onclick: () => this.roll(!this.rolling) })
    this.next = add(this.bar, "button", { textContent: "Step", onclick: () => this.seek(+this.slider.value + 1) })
    this.slider = add(this.bar, "input", { type: "range", min: 0, oninput: () => this.seek(+this.slider.value) })
    Object.assign(this, { plots: new Map(), at: null, turn: 0 })
    this.sizes = new ResizeObserver(entries => {
      const hasChanged = plot => plot.figure && plot.offsetWidth && `${plot.size}` !== `${[plot.offsetWidth, plot.offsetHeight]}`
      requestAnimationFrame(() => entries.forEach(({ target }) => hasChanged(target) && render(target)))
    })
  }

  async update(component) {
    const data = JSON.parse(component.data.json)
    // A rerun of the page leaves the scrub position alone, unless the run has moved. A film always keeps its place
    // and plays on: a field that was typed in sends its value only as Play is pressed.
    const isSame = data.frame.subject === this.data?.frame.subject && data.frame.steps === this.data.frame.steps
    Object.assign(this, { data, component, turn: this.turn + 1 }, isSame || data.film ? {} : { at: null, rolling: false })
    if (data.film && this.root.firstChild !== this.bar) this.root.prepend(this.bar)
    const names = Object.keys(data.frame.figures ?? {})
    const rows = (data.rows || names.join(" ")).split("/")
    const style = this.grid.style
    style.setProperty("--areas", rows.map(row => `"${row}"`).join(" "))
    style.setProperty("--columns", data.columns || "none")
    style.setProperty("--height", typeof data.height === "number" ? `${data.height}px` : data.height)
    this.label.textContent = this.slider.ariaLabel = data.film || "Scrub through the run"
    this.play.hidden = this.next.hidden = !data.film
    const turn = this.turn
    if (this.at == null) this.status.textContent = data.frame.status ?? ""
    while (!(this.plotly = await loadPlotly())) {
      this.status.textContent = "The script that draws the charts could not be loaded. Trying again…"
      await sleep(1000)
      if (turn !== this.turn || !this.root.isConnected) return
    }
    if (turn !== this.turn) return
    // A run of the script that began before the latest click has nothing new to draw.
    const isBehind = data.frame.clicks < this.clicks && data.frame.subject === this.subject
    if (!isBehind && this.at == null) await this.draw(data.frame)
    this.stale ||= this.at != null
    if (data.frame.running || this.stale) this.poll()
  }

  async draw(frame) {
    const figures = frame.figures ?? {}
    this.status.textContent = frame.status ?? ""
    this.progress.hidden = frame.progress == null
    this.progress.value = frame.progress ?? 0
    this.bar.hidden = frame.length == null
    this.play.textContent = this.rolling ? "Pause" : "Play"
    this.slider.max = Math.max((frame.length ?? 1) - 1, 0)
    this.slider.value = this.at ?? (this.data.film ? 0 : this.slider.max)
    for (const [name, plot] of this.plots) if (!(name in figures)) this.remove(name, plot)
    const plots = Object.keys(figures).map(name => this.plots.get(name) ?? this.create(name))
    this.subject = frame.subject
    await Promise.all(Object.entries(figures).map(([name, figure], i) => this.plot(plots[i], figure, frame.marks?.[name])))
    this.root.dataset.frames = +(this.root.dataset.frames ?? 0) + 1
    this.root.dataset.steps = frame.steps ?? ""
  }

  // A linked chart that has not changed is left alone, or only has its marks moved.
  plot(plot, { data, layout }, marks) {
    const uirevision = `${this.subject} ${layout.uirevision}`
    const shapes = [...(layout.shapes ?? []), ...(marks ?? [])]
    const [before, now] = [plot.drawn ?? [], marks ? [JSON.stringify([data, layout, uirevision]), JSON.stringify(marks)] : []]
    plot.drawn = now
    plot.figure = { data, layout: { ...layout, shapes, uirevision } }
    if (marks && now[0] === before[0]) return now[1] === before[1] || moveShapes(plot)
    return render(plot)
  }

  // Linked charts ask the server directly, one event after another. The page's controls follow once those pause.
  send(event) {
    if (!this.data.linked) return this.component.setTriggerValue("click", event)
    clearTimeout(this.follow)
    this.sending = Promise.resolve(this.sending).then(async () => {
      const path = `click/${this.data.linked}?event=${encodeURIComponent(JSON.stringify(event))}`
      const frame = await window.nmf.ask(path, this.data.token).catch(() => null)
      if (frame?.subject === this.subject && this.root.isConnected) {
        this.clicks = frame.clicks
        await this.draw(frame)
      }
      clearTimeout(this.follow)
      this.follow = setTimeout(window.nmf.check, 120)
    })
  }

  create(name) {
    const plot = add(this.grid, "div", { className: "nmf-plot", style: `--area: ${name}` })
    plot.dataset.name = name
    addMenu(plot)
    plot.onpointerdown = down => this.press(plot, down)
    if ((this.data.linked && !this.data.painted) || this.data.clickable === "and by keys") {
      Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel: "Chart. The arrow keys move the mark." })
      plot.addEventListener("pointerdown", () => plot.focus({ preventScroll: true }))
      plot.onkeydown = event => {
        if (!(event.key in KEYS)) return
        event.preventDefault()
        this.send({ subject: this.subject, figure: name, keys: KEYS[event.key], shift: event.shiftKey })
      }
    }
    this.plots.set(name, plot)
    this.sizes.observe(plot)
    return plot
  }

  // Plotly's own click event needs a point under the cursor, and covers the page while the button is down.
  press(plot, down) {
    const area = down.target.closest(".nsewdrag")?.getBoundingClientRect()
    if (!(this.data.clickable || this.data.linked) || !area || down.button) return
    const { xaxis, yaxis, meta, dragmode } = plot._fullLayout
    const at = event => [xaxis.p2d(event.clientX - area.left), yaxis.p2d(event.clientY - area.top)]
    const [x, y] = at(down)
    const click = { subject: this.subject, figure: plot.dataset.name, x, y }
    if (this.data.painted) return click.figure === this.data.painted && !dragmode && this.paint(down, at, click)
    const frame = meta === "takes regions" && !dragmode && add(document.body, "div", { className: "nmf-region" })
    const ended = new AbortController()
    const on = (name, listener) => addEventListener(name, listener, { signal: ended.signal })
    const span = (from, to) => [`${Math.min(from, to)}px`, `${Math.abs(from - to)}px`]
    if (frame) {
      ended.signal.onabort = () => frame.remove()
      on("pointermove", move => {
        const [[left, width], [top, height]] = [span(down.clientX, move.clientX), span(down.clientY, move.clientY)]
        Object.assign(frame.style, { left, top, width, height, display: "block" })
      })
    }
    on("pointercancel", () => ended.abort())
    on("pointerup", up => {
      ended.abort()
      const isStill = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < (up.pointerType === "touch" ? 10 : 4)
      if (isStill || frame) this.send(isStill ? click : { ...click, to: at(up) })
    })
  }

  // A stroke is sent when it ends. Until the answer comes, dots show where it went.
  paint(down, at, click) {
    const [ended, stroke, trail] = [new AbortController(), [], add(document.body, "div", { className: "nmf-trail" })]
    const dab = event => {
      stroke.push(at(event).map(value => +value.toFixed(1)))
      add(trail, "div", { style: `left: ${event.clientX}px; top: ${event.clientY}px` })
    }
    const end = async () => {
      ended.abort()
      const stride = Math.ceil(stroke.length / MOST_DABS)
      this.send({ ...click, stroke: stroke.filter((_, index) => index % stride === 0 || index === stroke.length - 1) })
      await this.sending
      trail.remove()
    }
    dab(down)
    for (const [name, listener] of Object.entries({ pointermove: dab, pointerup: end, pointercancel: end }))
      addEventListener(name, listener, { signal: ended.signal })
  }

  remove(name, plot) {
    plot.figure = null
    this.sizes.unobserve(plot)
    setTimeout(() => this.plotly.purge(plot), 2000) // once any drawing under way has ended
    plot.remove()
    this.plots.delete(name)
  }

  seek(position) {
    const last = +this.slider.max
    this.at = position >= last && !this.data.film ? null : Math.min(position, last)
    this.stale = true
    this.poll()
  }

  roll(rolling) {
    this.rolling = rolling
    this.seek(rolling && this.slider.value === this.slider.max ? 0 : +this.slider.value)
  }

  async poll() {
    if (this.polling) return
    this.polling = true
    for (let going = true; going && this.root.isConnected; ) {
      const { at, data, turn } = this
      const began = performance.now()
      this.stale = false
      let isLost = false // on its way, so it is asked for again
      const frame = await window.nmf.ask(`frame/${data.feed}?at=${at ?? ""}`, data.token).catch(() => void (isLost = true))
      if (!frame) window.nmf.check()
      // The frames of another subject wait for their page, which has their layout.
      if (turn === this.turn && frame?.subject === data.frame.subject && !(frame.clicks < this.clicks)) {
        if (this.rolling && this.at >= frame.length - 1) this.rolling = false
        if (at == null) data.frame.steps = frame.steps // so that the rerun which follows a step does not undo a scrub
        await this.draw(frame)
        if (this.rolling) this.at += 1
        if (data.frame.running && !frame.running) {
          data.frame.running = false
          window.nmf.check()
        }
      }
      going = isLost || this.stale || this.rolling || this.data.frame.running
      const pause = (frame?.pause ?? 500) - (performance.now() - began)
      if (going && !this.stale) await sleep(pause)
    }
    this.polling = false
  }
}

export default function (component) {
  const parent = component.parentElement
  const board = (parent.board ??= new Board(parent))
  board.update(component)
  return () => setTimeout(() => board.root.isConnected || board.plots.forEach((plot, name) => board.remove(name, plot)))
}
