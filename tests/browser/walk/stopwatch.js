// Keeps the longest wait since `waited` was last zeroed: for the browser's own thread, or for a run of the script.
{
  let beat = performance.now(), asked = null
  window.waited = { browser: 0, server: 0 }
  setInterval(() => {
    const now = performance.now()
    const app = document.querySelector("[data-testid=stApp]")?.dataset
    if (window.nmf?.drawn()) waited.browser = Math.max(waited.browser, now - beat)
    const isWaiting = window.nmf?.drawn() && app?.testConnectionState === "CONNECTED" && app.testScriptState !== "notRunning"
    asked = isWaiting ? (asked ?? now) : null
    waited.server = Math.max(waited.server, now - (asked ?? now))
    beat = now
  }, 20)
}
