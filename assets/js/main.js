// The entry point. Each module registers its listeners and callbacks before Dash starts.

import "./sections.js";
import "./plots.js";
import "./grids.js";
import "./drawer.js";
import "./actions.js";
import "./export.js";
import "./names.js";
import "./report.js";
import "./upload.js";

new DashRenderer();
