// The entry point: decodes the embedded profile and starts the viewer, or displays the error.

import { startApp } from "#app.js";
import { decodeProfile } from "#model/decode.js";
import { getElement } from "#util/dom.js";

const loadStatus = getElement("load-status");
try {
  const profile = await decodeProfile(
    getElement("description").textContent,
    getElement("columns").textContent,
  );
  startApp(profile);
  loadStatus.hidden = true;
  // Tests and benchmarks wait for this mark. It follows the first paint, which startApp() scheduled.
  requestAnimationFrame(() => performance.mark("shown"));
} catch (error) {
  const reason = error instanceof Error ? error.message : String(error);
  loadStatus.className = "error";
  loadStatus.textContent = `Cannot load the profile: ${reason}. The file is truncated or corrupt. Export it again.`;
}
