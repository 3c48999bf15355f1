// Starts the console's scripts. The server draws every page; these keep it current and send its forms.

import "./controls.js";
import "./forms.js";
import "./camera.js";
import "./prompts.js";
import "./upload.js";
import { start } from "./live.js";

// The key has been traded for a cookie, and need not stay in the address bar or the history.
const address = new URL(location);
if (address.searchParams.has("key")) {
  address.searchParams.delete("key");
  history.replaceState(null, "", address);
}
start();
