/** @import { Pair } from "./types.js" */
/** @import { Figure } from "./figure.js" */
/** @import { TensorPane } from "./tensor_pane.js" */

/** Drag pans, the wheel zooms, a click sets the cursor. @param {Figure} figure @param {TensorPane} pane */
export function listenForGestures(figure, { plot, navigation }) {
  const { surface } = figure;
  /** @type {{last: Pair, distance: number} | null} */
  let drag = null;
  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    drag = { last: figure.pixelOf(event), distance: 0 };
  };
  surface.onpointermove = (event) => {
    const pixel = figure.pixelOf(event);
    if (!drag) return plot.point(figure, pixel);
    drag.distance += Math.hypot(pixel[0] - drag.last[0], pixel[1] - drag.last[1]);
    navigation.move(drag.last, pixel);
    drag.last = pixel;
  };
  surface.onpointerup = (event) => {
    if (drag && drag.distance < 4) navigation.pick(figure, figure.pixelOf(event));
    drag = null;
  };
  surface.onpointercancel = () => (drag = null);
  surface.onpointerleave = () => plot.point(figure, null);
  surface.ondblclick = (event) => navigation.move(figure.pixelOf(event), figure.pixelOf(event), 4);
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixel = figure.pixelOf(event);
      const distance = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : 30);
      navigation.move(pixel, pixel, Math.exp(-distance / (event.ctrlKey ? 80 : 260)));
    },
    { passive: false },
  );
}
