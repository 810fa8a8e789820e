// The upset explorer's text fields, each with a slider that fills it in, and their validation.

const INPUTS_TEMPLATE = `
<div class="wm-settings">
  <div data-trait="questions">
    <label><span>Questions</span>
      <input name="question-count" inputmode="numeric" autocomplete="off"></label>
  </div>
  <div data-trait="gap">
    <div><span>True accuracies</span>
      <label><input name="first-accuracy" aria-label="First model's true accuracy, in percent" inputmode="decimal" autocomplete="off">%</label>
      <label><input name="second-accuracy" aria-label="Second model's true accuracy, in percent" inputmode="decimal" autocomplete="off">%</label>
    </div>
  </div>
  <div data-trait="correlation">
    <label><span>Correlation of answers</span>
      <input name="answer-correlation" inputmode="text" autocomplete="off"></label>
  </div>
  <div class="wm-error" role="alert"></div>
</div>`;

const TRAITS = ["questions", "accuracy", "gap", "correlation"];
const CORRELATION_TOLERANCE = 1e-12; // for floating-point error at the end of the range

const discardRoundingError = (value) => Number(value.toFixed(12));
const toPoints = (fraction) => Number((100 * fraction).toFixed(10));

// An error that names the text field whose value is invalid.
function parseField(field, parse) {
  try {
    return parse(field.value.trim());
  } catch (error) {
    throw Object.assign(error, { field });
  }
}

const parsePercent = (text) => parseDecimal(text.replace(/%\s*$/, "").trim()) / 100;

function parseAccuracy(text) {
  const accuracy = parsePercent(text);
  if (!(accuracy <= 1)) throw new InputError("Type each accuracy as a percentage, from 0 to 100.");
  return discardRoundingError(accuracy);
}

function parseCorrelation(text, weak, strong) {
  const magnitudeText = text.replace(/^[-−]/, "");
  const correlation = (magnitudeText === text ? 1 : -1) * parseDecimal(magnitudeText);
  const [min, max] = computeCorrelationRange(weak, strong);
  if (correlation >= min - CORRELATION_TOLERANCE && correlation <= max + CORRELATION_TOLERANCE) {
    return correlation;
  }
  // Rounded inward, so that either end is a valid value.
  const roundBound = (bound) => Math.trunc(discardRoundingError(1000 * bound)) / 1000;
  const range = max ? `from ${roundBound(min)} to ${roundBound(max)}` : "0";
  throw new InputError(
    `With accuracies of ${toPoints(weak)}% and ${toPoints(strong)}%, the correlation must be ${range}.`,
  );
}

// `onInput` receives the settings after each edit, or null if a field is invalid. `onCommit` runs
// after valid settings are stored in the traits, which a slider does only where it stops.
function createInputs(model, sliderValues, { onInput, onCommit }) {
  const element = instantiateTemplate(INPUTS_TEMPLATE);
  const fields = [...element.querySelectorAll("input")];
  const [sizeField, firstField, secondField, correlationField] = fields;
  let traits; // the last valid values of the fields
  let isValid;
  let isSaving = false;

  function parseFields() {
    const questions = parseField(sizeField, (text) =>
      validateQuestionCount(parseQuestionCount(text)),
    );
    const accuracy = parseField(firstField, parseAccuracy);
    const secondAccuracy = parseField(secondField, parseAccuracy);
    const weak = Math.min(accuracy, secondAccuracy);
    const strong = Math.max(accuracy, secondAccuracy);
    const correlation = parseField(correlationField, (text) =>
      parseCorrelation(text, weak, strong),
    );
    const gap = discardRoundingError(secondAccuracy - accuracy);
    traits = { questions, accuracy, gap, correlation };
    return { questionCount: questions, weak, strong, correlation };
  }

  function previewFields() {
    let settings = null;
    let inputError = null;
    try {
      settings = parseFields();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      inputError = error;
    }
    isValid = settings !== null;
    for (const field of fields) field.ariaInvalid = field === inputError?.field;
    element.querySelector(".wm-error").textContent = inputError?.message ?? "";
    onInput(settings);
  }

  function commitFields() {
    if (!isValid) return;
    isSaving = true;
    for (const trait of TRAITS) model.set(trait, traits[trait]);
    model.save_changes();
    isSaving = false;
    for (const slider of sliders) slider.showCommittedValue();
    onCommit();
  }

  const fieldWriters = {
    questions: (count) => (sizeField.value = formatInteger(count)),
    accuracy: (accuracy) => (firstField.value = toPoints(accuracy)),
    gap(gap) {
      const firstAccuracy = parsePercent(firstField.value) || 0;
      secondField.value = toPoints(Math.min(1, firstAccuracy + gap));
    },
    correlation: (correlation) => (correlationField.value = correlation),
  };

  function loadTraits() {
    if (isSaving) return;
    for (const trait of TRAITS) fieldWriters[trait](model.get(trait));
    for (const slider of sliders) slider.showCommittedValue();
    previewFields();
    onCommit();
  }

  function addSlider(trait, label, formatAriaText) {
    const slider = createRangeInput({
      name: trait,
      values: sliderValues[trait],
      formatAriaText,
      getCommittedValue: () => Math.abs(model.get(trait)),
      onInput(value) {
        fieldWriters[trait](value);
        previewFields();
      },
      onCommit: commitFields,
    });
    const group = element.querySelector(`[data-trait=${trait}]`);
    slider.input.ariaLabel = label;
    group.append(slider.input);
    return slider;
  }

  const sliders = [
    addSlider("questions", "Questions", (count) => formatCount(count, "question")),
    addSlider("gap", "True gap", (gap) => formatCount(toPoints(gap), "point")),
    addSlider("correlation", "Correlation of answers", (value) => `correlation ${value}`),
  ];
  for (const field of fields) {
    field.addEventListener("input", () => {
      previewFields();
      commitFields();
    });
  }
  for (const trait of TRAITS) model.on(`change:${trait}`, loadTraits);
  return { element, loadTraits };
}
