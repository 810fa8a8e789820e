// The reader selects a grader, then adds labels. grader.py sends every interval and sentence.

const TEMPLATE = `
<div class="wm-widget wm-grader" role="group" aria-label="Choose a grader, then add labels">
  <div class="wm-title"><b>Who is better?</b> <span class="wm-muted">Choose who marks the answers.</span></div>
  <div class="wm-buttons" role="group" aria-label="Grader" data-readout="graders"></div>
  <p role="status" data-readout="verdict"></p>
  <div aria-hidden="true">
    <div class="wm-sides wm-small"><span data-readout="left"></span><span data-readout="right"></span></div>
    <div class="wm-plot">
      <i class="wm-zero"></i><i class="wm-reference"></i>
      <div class="wm-uncorrected" data-readout="uncorrected"></div>
      <div class="wm-steps" data-readout="steps"></div>
    </div>
    <div class="wm-ticks wm-small" data-readout="ticks"></div>
  </div>
  <div class="wm-small" data-readout="legend"></div>
  <div class="wm-section">
    <div class="wm-buttons">
      <button type="button" class="wm-primary" data-action="label"></button>
      <button type="button" data-action="restart">Draw other questions</button>
    </div>
    <p role="status" data-readout="correction"></p>
  </div>
</div>`;

const INTERVAL_TEMPLATE = `<div class="wm-interval"><i></i><i></i></div>`;
const BUTTON_TEMPLATE = `<button type="button"></button>`;
const AXIS_LIMIT = 0.5;
const TICK_POINTS = [-40, -20, 0, 20, 40];

const toPosition = (gap) => toCssPercent((gap + AXIS_LIMIT) / (2 * AXIS_LIMIT));

function createInterval({ interval: [low, gap, high], isSignificant }) {
  const element = instantiateTemplate(INTERVAL_TEMPLATE);
  const [bar, dot] = element.children;
  element.dataset.winner = isSignificant ? (gap > 0 ? "a" : "b") : "";
  Object.assign(bar.style, { left: toPosition(low), right: toPosition(-high) });
  dot.style.left = toPosition(gap);
  return element;
}

function createTick(points) {
  const element = document.createElement("span");
  element.textContent = Math.abs(points);
  element.style.left = toPosition(points / 100);
  return element;
}

async function render({ model, el }) {
  const { graders, models } = await decodePayload(model);
  const { root, query, setReadout, onClick } = mountView(el, TEMPLATE);
  const reference = graders.at(-1);
  const [firstDraw] = graders[0].draws;
  const buttons = graders.map(createGraderButton);
  let grader = graders[0];
  let drawIndex = 0;
  let stepCount = 0;

  function createGraderButton(option) {
    const button = instantiateTemplate(BUTTON_TEMPLATE);
    button.textContent = option.name;
    button.addEventListener("click", () => {
      grader = option;
      updateView();
    });
    return button;
  }

  function updateView() {
    const canCorrect = grader !== reference;
    const steps = canCorrect ? grader.draws[drawIndex].slice(0, stepCount) : [];
    const prompt = canCorrect
      ? "No labels yet. Ask people to mark both answers to a few random questions."
      : "These are the labels themselves. Choose another grader to correct.";
    buttons.forEach((button, index) => (button.ariaPressed = graders[index] === grader));
    setReadout("verdict", grader.text);
    setReadout("uncorrected", createInterval(grader));
    setReadout("steps", ...steps.map(createInterval));
    setReadout("correction", steps.at(-1)?.text ?? prompt);
    query("[data-action=label]").disabled = !canCorrect || stepCount === firstDraw.length;
    query("[data-action=restart]").disabled = !canCorrect || stepCount === 0;
  }

  onClick("label", () => {
    stepCount += 1;
    updateView();
  });
  onClick("restart", () => {
    drawIndex = (drawIndex + 1) % grader.draws.length;
    stepCount = 1;
    updateView();
  });
  root.style.setProperty("--step-count", firstDraw.length);
  query(".wm-reference").style.left = toPosition(reference.interval[1]);
  query("[data-action=label]").textContent = `Label ${firstDraw[0].labels} more`;
  setReadout("graders", ...buttons);
  setReadout("left", `← ${models[1]} ahead`);
  setReadout("right", `${models[0]} ahead →`);
  setReadout("ticks", ...TICK_POINTS.map(createTick));
  setReadout(
    "legend",
    "The gap in points, with 95% intervals: the grader's on top, then one corrected interval " +
      "for each batch of labels. The dashed line is the gap according to people.",
  );
  updateView();
}

export default { render };
