// Starts the console's scripts. The server draws every page; these keep it current and send its forms.

import "./controls.js";
import "./forms.js";
import "./camera.js";
import "./prompts.js";
import "./upload.js";
import { start } from "./live.js";
import { rememberRoot } from "./root.js";

rememberRoot(location);
start();
