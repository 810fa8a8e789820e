// Range inputs over a list of values.

const SLIDER_TEMPLATE = `<label class="wm-slider"><span></span><b aria-hidden="true"></b></label>`;
const GESTURE_THRESHOLD_PIXELS = 8;

// `onInput` receives every value that the thumb passes, and `onCommit` the one it stops at. If
// `getCommittedValue` returns none of `values`, the thumb rests at the nearest.
function createRangeInput({ name, values, formatAriaText, getCommittedValue, onInput, onCommit }) {
  const input = Object.assign(document.createElement("input"), {
    type: "range",
    name,
    min: 0,
    max: values.length - 1,
    disabled: values.length === 1,
  });
  const getValue = () => values[input.value];
  const commitValue = () => onCommit(getValue());

  function getCommittedIndex() {
    const distances = values.map((value) => Math.abs(value - getCommittedValue()));
    return distances.indexOf(Math.min(...distances));
  }

  function updateAppearance(value) {
    input.setAttribute("aria-valuetext", formatAriaText(value));
    input.style.setProperty("--filled", input.value / Math.max(1, input.max));
  }

  function previewValue() {
    updateAppearance(getValue());
    onInput(getValue());
  }

  function showCommittedValue() {
    input.value = getCommittedIndex();
    updateAppearance(getCommittedValue());
  }

  // A touch may be the start of a scroll, so input is ignored until it moves sideways or ends.
  let pendingTouch = null;
  let isScrolling = false;

  function handleTouchStart(event) {
    pendingTouch = event.touches[0];
    isScrolling = false;
  }

  function handleTouchMove(event) {
    if (!pendingTouch || isScrolling) return;
    const deltaX = Math.abs(event.touches[0].screenX - pendingTouch.screenX);
    const deltaY = Math.abs(event.touches[0].screenY - pendingTouch.screenY);
    if (Math.max(deltaX, deltaY) < GESTURE_THRESHOLD_PIXELS) return;
    isScrolling = deltaY > deltaX;
    if (isScrolling) {
      input.value = getCommittedIndex();
    } else {
      pendingTouch = null;
      previewValue();
    }
  }

  function handleTouchEnd(event) {
    if (isScrolling || event.type === "touchcancel") input.value = getCommittedIndex();
    pendingTouch = null;
    isScrolling = false;
    if (input.valueAsNumber === getCommittedIndex()) return;
    previewValue();
    commitValue();
  }

  showCommittedValue();
  input.addEventListener("input", () => {
    if (!pendingTouch) previewValue();
  });
  input.addEventListener("change", () => {
    if (!pendingTouch) commitValue();
  });
  input.addEventListener("touchstart", handleTouchStart, { capture: true, passive: true });
  input.addEventListener("touchmove", handleTouchMove, { passive: true });
  for (const eventType of ["touchend", "touchcancel"]) {
    // Deferred, so that the input's own events for this touch are ignored first.
    input.addEventListener(eventType, (event) => setTimeout(handleTouchEnd, 0, event));
  }
  return { input, getValue, showCommittedValue };
}

// A labeled range input that is synchronized with `trait`.
function createSlider(model, options) {
  const { trait, label, values, formatLabel, onInput } = options;
  const { formatAriaText = formatLabel, onCommit = () => {} } = options;
  const element = instantiateTemplate(SLIDER_TEMPLATE);
  const [caption, valueLabel] = element.children;

  function previewValue(value) {
    valueLabel.textContent = formatLabel(value);
    onInput();
  }

  const { input, getValue, showCommittedValue } = createRangeInput({
    name: trait,
    values,
    formatAriaText,
    getCommittedValue: () => model.get(trait),
    onInput: previewValue,
    onCommit(value) {
      model.set(trait, value);
      model.save_changes();
      onCommit();
    },
  });
  caption.textContent = label;
  valueLabel.textContent = formatLabel(getValue());
  element.append(input);
  model.on(`change:${trait}`, () => {
    if (model.get(trait) === getValue()) return;
    showCommittedValue();
    previewValue(getValue());
    onCommit();
  });
  return { element, getIndex: () => input.valueAsNumber, getValue };
}
