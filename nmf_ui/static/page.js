// Runs before Streamlit's own scripts (see runtime/middleware.py), which also provides `settings`.
"use strict"

// Told where the server is, Streamlit does not first try the page's own path, and fail.
window.__streamlit = { BACKEND_BASE_URL: location.origin + settings.base }

// Streamlit remembers the theme for each path that a visit starts at. The app has one theme.
for (const name of ["getItem", "setItem", "removeItem"]) {
  const original = Storage.prototype[name]
  Storage.prototype[name] = function (key, ...rest) {
    const path = `stActiveTheme-${entryPath}-`
    return original.call(this, String(key).replace(path, "stActiveTheme-nmf-"), ...rest)
  }
}

// Back and Forward step through pages. A changed setting adds no stop, and neither does the root, which leads on.
const pageAt = url => url.pathname.slice(settings.base.length + 1)
if (pageAt(location) === "") history.replaceState(null, "", `${settings.base}/${settings.first}${location.search}`)
const entryPath = location.pathname
const push = history.pushState.bind(history)
history.pushState = (state, title, target) => {
  const url = new URL(target, location)
  // A link to another page clears the address until the server answers. A refresh just then must still find the tab.
  if (!url.searchParams.has("tab"))
    for (const [name, value] of new URLSearchParams(location.search))
      if (!url.searchParams.has(name)) url.searchParams.set(name, value)
  const isNewStop = url.pathname !== location.pathname && settings.pages.includes(pageAt(location))
  isNewStop ? push(state, title, url) : history.replaceState(state, title, url)
}

// The second half of a double click would repeat the action, or land on whatever has taken the button's place.
addEventListener(
  "click",
  event => {
    const button = event.target.closest?.("[data-testid=stButton]")
    if (event.detail > 1 && button && !button.closest("[class*=st-key-repeatable]")) event.stopPropagation()
  },
  true,
)

// Leaving the page would drop an upload that is on its way, and a button would act on the data before it.
let uploads = 0
const open = XMLHttpRequest.prototype.open
XMLHttpRequest.prototype.open = function (method, url, ...rest) {
  if (method.toUpperCase() === "PUT" && String(url).includes("/_stcore/upload_file/")) {
    uploads += 1
    this.addEventListener("loadend", () => --uploads || showBanner("nmf-uploading", null))
  }
  return open.call(this, method, url, ...rest)
}
addEventListener(
  "click",
  event => {
    const leads = "[data-testid=stButton], [data-testid=stTopNavLink], [data-testid=stPageLink], [data-testid=stSidebarNavLink]"
    if (!uploads || !event.target.closest?.(leads)) return
    event.preventDefault()
    event.stopPropagation()
    showBanner("nmf-uploading", "Your files are still on their way. Wait for them, or remove them from the upload box.")
  },
  true,
)

// The keyboard's first stop leads past the navigation and the sidebar: to Play, or else to the page's first control.
addEventListener("DOMContentLoaded", () => {
  const main = wanted => [...document.querySelectorAll(`[data-testid=stMain] :is(${wanted}):not(:disabled)`)]
  const first = wanted => main(wanted).find(element => element.checkVisibility())
  const onclick = () =>
    (first(".st-key-playback button, .nmf-scrub button") ?? first(".st-key-lesson_controls input") ?? first("button:not(.st-key-header *), input"))?.focus()
  document.body.prepend(Object.assign(document.createElement("button"), { className: "nmf-skip", textContent: "Skip to the controls", onclick }))
})

// On a phone the sidebar covers the page, so it closes once a page or a lesson has been chosen in it.
addEventListener(
  "click",
  event => {
    if (innerWidth >= 768 || !event.target.closest?.("[data-testid=stSidebar] :is(a[href], .st-key-contents label)")) return
    setTimeout(() => document.querySelector("[data-collapsed=false] [data-testid=stSidebarCollapseButton] button")?.click())
  },
  true,
)

function showBanner(kind, textContent) {
  const shown = document.querySelector(`.${kind}`)
  if (!textContent) shown?.remove()
  else if (!shown) document.body.append(Object.assign(document.createElement("div"), { className: `nmf-banner ${kind}`, role: "alert", textContent }))
}

// The page follows the server's state, not a message that it changed, since messages are lost with the connection.
const PULSE_MS = 1000
const RETRY_MS = 250
const PATIENCE_MS = 8000 // for an answer from the server
const STUCK_MS = 3000 // for Streamlit to reconnect once the server answers again; it can wait much longer by itself
let pulse, timer, stuckSince, lacksScript, isChecking

async function ask(path, token) {
  const options = { headers: { "x-nmf-token": token }, signal: AbortSignal.timeout(PATIENCE_MS) }
  const reply = await fetch(`${settings.base}/nmf/${path}`, options)
  if (!reply.ok) throw new Error(`The server answered ${reply.status}`)
  return reply.json()
}

async function check() {
  if (isChecking) return
  isChecking = true
  clearTimeout(timer)
  const drawn = pulse?.data
  const reply = await ask("pulse", drawn?.token ?? "").catch(() => null)
  showBanner("nmf-offline", !reply && "No connection to the server. What you see may be out of date. Trying again…")
  const { testConnectionState, testScriptState } = document.querySelector("[data-testid=stApp]")?.dataset ?? {}
  const isConnected = testConnectionState === "CONNECTED"
  stuckSince = reply && drawn && !isConnected ? (stuckSince ?? Date.now()) : null
  // The state is on the server, so a reload loses nothing.
  if (reply && (lacksScript || (stuckSince && Date.now() - stuckSince > STUCK_MS))) return location.reload()
  const isStale = reply && drawn && reply.stamp !== pulse.data.stamp
  if (isStale && isConnected && testScriptState === "notRunning" && drawn.stamp === pulse.data.stamp)
    pulse.setTriggerValue("stale", Date.now())
  timer = setTimeout(check, isStale ? RETRY_MS : PULSE_MS)
  isChecking = false
}

// A browser never tries a module again that it once failed to load, so one of Streamlit's would stay missing.
addEventListener("vite:preloadError", () => {
  const last = +sessionStorage.getItem("nmf-reloaded")
  lacksScript ||= Date.now() - last > 10_000 // not again and again, if it is missing for good
  sessionStorage.setItem("nmf-reloaded", Date.now())
})
timer = setTimeout(check, PULSE_MS)

window.nmf = { base: settings.base, ask, check, attach: component => void (pulse = component), drawn: () => pulse?.data }
