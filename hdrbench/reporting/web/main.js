// Starts the page: each part says which keys of the view it follows, and the address gives the first view.
import { showDataset } from "page/about.js";
import { startControls } from "page/controls.js";
import { startCurves } from "page/curves.js";
import { startGestures } from "page/gestures.js";
import { startMenus } from "page/menus.js";
import { startOverview } from "page/overview.js";
import { showPair, showPairTable } from "page/pairs.js";
import { showRanking } from "page/ranking.js";
import { startScenes } from "page/scenes.js";
import { readAddress, watch } from "page/state.js";
import { fitTablesToPaper } from "page/tables.js";
import { showTime } from "page/time.js";
import { startViewer } from "page/viewer.js";

startMenus();
startOverview();
watch(["dataset"], showDataset);
watch(["dataset", "metric"], showRanking);
watch(["dataset", "metric"], showPairTable);
watch(["dataset", "metric", "first", "second"], showPair);
watch(["dataset", "metric"], showTime);
startScenes();
startCurves();
startViewer();
startControls();
startGestures();

addEventListener("hashchange", readAddress);
addEventListener("beforeprint", fitTablesToPaper);
readAddress();
