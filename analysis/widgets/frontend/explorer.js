// The upset explorer. This draws and samples; explorer-statistics.js has the formulas.

const TEMPLATE = `
<div class="wm-widget wm-explorer" role="group" aria-label="Which model is better?">
  <div class="wm-title">
    <b>Which model is better?</b>
    <span class="wm-muted">Here we know the truth. Will a benchmark find it?</span>
  </div>
  <div class="wm-chart-panel">
    <svg role="img"></svg>
    <div class="wm-readouts">
      <div>
        <b class="wm-primary-value" data-readout="upset"></b>
        <div>chance of an <b>upset</b>: the weaker model ties or wins</div>
        <div class="wm-small" data-readout="detail"></div>
      </div>
      <div>
        <b class="wm-secondary-value" data-readout="interval"></b>
        <div data-readout="interval-caption"></div>
      </div>
    </div>
  </div>
  <div class="wm-runs">
    <div class="wm-buttons">
      <button type="button" class="wm-primary" data-action="once">Run once</button>
      <button type="button" data-action="hundred">Run 100 times</button>
      <button type="button" data-action="reset">Reset</button>
    </div>
    <div class="wm-outcome" role="status">
      <div data-readout="last"></div>
      <div class="wm-muted" data-readout="tally"></div>
    </div>
    <div class="wm-history" aria-hidden="true"></div>
  </div>
  <div class="wm-challenges wm-section">
    <div role="status"><b>Challenges</b> <span class="wm-muted" data-readout="challenges"></span></div>
    <div role="list"></div>
  </div>
</div>`;

const CHALLENGE_TEMPLATE = `<div role="listitem"><i role="img"></i><span></span></div>`;
const HISTORY_LENGTH = 100; // equals the column count of .wm-history

const CHALLENGE = { gap: 0.03, upsetProbability: 0.05, halfWidth: 0.01 };
const MIN_NORMAL_VARIANCE = 5; // of a count; below it the interval is far from symmetric

const formatPercent = (fraction, decimals = 1) => `${formatFixed(100 * fraction, decimals)}%`;

// Inverse transform sampling.
function sampleBinomial(trialCount, probability) {
  const { minCount, pmf } = computeBinomialSupport(trialCount, probability);
  let remainder = Math.random();
  let index = 0;
  while (index < pmf.length - 1 && remainder >= pmf[index]) remainder -= pmf[index++];
  return minCount + index;
}

// Simulates both models on one benchmark, and returns their counts of correct answers.
function sampleRun(settings) {
  const { both, strongOnly } = computeJointRates(settings);
  const sampleConditional = (trialCount, jointRate, conditionRate) =>
    trialCount && sampleBinomial(trialCount, clamp(jointRate / conditionRate, 0, 1));
  const weak = sampleBinomial(settings.questionCount, settings.weak);
  const strong =
    sampleConditional(weak, both, settings.weak) +
    sampleConditional(settings.questionCount - weak, strongOnly, 1 - settings.weak);
  return { weak, strong, isUpset: weak >= strong };
}

// The 95% interval on a score of `accuracy`.
function formatInterval(accuracy, questionCount) {
  if (questionCount * accuracy * (1 - accuracy) < MIN_NORMAL_VARIANCE) {
    const bounds = computeWilsonInterval(accuracy, questionCount);
    return bounds.map((bound) => formatPercent(bound)).join(" to ");
  }
  const points = 100 * computeNormalHalfWidth(accuracy, questionCount);
  return `±${points < 1 ? points.toPrecision(2) : formatFixed(points, 1)} points`;
}

// Each challenge's `isMet` takes the settings and the runs so far.
function listChallenges(sliderSizes) {
  const getGap = ({ weak, strong }) => discardRoundingError(strong - weak);
  const isSufficient = (settings) =>
    computeReversalProbability(settings).upset < CHALLENGE.upsetProbability;
  const isMinimal = (settings) =>
    sliderSizes.every(
      (size) =>
        size >= settings.questionCount || !isSufficient({ ...settings, questionCount: size }),
    );
  return [
    {
      text: `See an upset at a gap of ${toPoints(CHALLENGE.gap)} points or more.`,
      isMet: (settings, runs) =>
        getGap(settings) >= CHALLENGE.gap && runs.some((run) => run.isUpset),
    },
    {
      text: `At a ${toPoints(CHALLENGE.gap)}-point gap, find the fewest questions on the slider
        with upsets under ${toPoints(CHALLENGE.upsetProbability)}%, and run it.`,
      isMet: (settings, runs) =>
        runs.length > 0 &&
        getGap(settings) === CHALLENGE.gap &&
        isSufficient(settings) &&
        isMinimal(settings),
    },
    {
      text: `Get the 95% interval under ${formatCount(toPoints(CHALLENGE.halfWidth), "point")} either way.`,
      isMet: ({ weak, questionCount }) =>
        computeWilsonInterval(weak, questionCount).every(
          (bound) => Math.abs(bound - weak) < CHALLENGE.halfWidth,
        ),
    },
  ];
}

// The nodes and strings of one sentence about `run`.
function describeRun(run, questionCount) {
  const decimals = Math.max(1, Math.ceil(Math.log10(questionCount)) - 2); // resolves one question
  const createScore = (role) =>
    Object.assign(document.createElement("b"), {
      className: `wm-${role}`,
      textContent: formatPercent(run[role] / questionCount, decimals),
    });
  const content = ["Weaker ", createScore("weak"), ", stronger ", createScore("strong")];
  if (run.weak === run.strong) content.push(": a tie");
  else if (run.isUpset) content.push(": an upset");
  return content;
}

async function render({ model, el }) {
  const sliderValues = await decodePayload(model);
  const { root, query, setReadout, onClick } = mountView(el, TEMPLATE);
  const chart = query("svg");
  const historyCells = Array.from({ length: HISTORY_LENGTH }, () => document.createElement("i"));
  query(".wm-history").append(...historyCells);
  let settings = null; // null while a field is invalid
  let runs = [];
  let chartWidth = chart.clientWidth;

  const challenges = listChallenges(sliderValues.questions);
  for (const challenge of challenges) {
    challenge.element = instantiateTemplate(CHALLENGE_TEMPLATE);
    challenge.element.lastChild.textContent = challenge.text;
    query("[role=list]").append(challenge.element);
  }

  function updateChallenges() {
    for (const challenge of challenges) {
      challenge.isDone ||= challenge.isMet(settings, runs);
      challenge.element.dataset.done = challenge.isDone;
      challenge.element.firstChild.setAttribute(
        "aria-label",
        challenge.isDone ? "Done:" : "To do:",
      );
    }
    const doneCount = challenges.filter(({ isDone }) => isDone).length;
    const suffix =
      doneCount === challenges.length ? ". All done: you can now size a benchmark." : "";
    setReadout("challenges", `${doneCount} of ${challenges.length}${suffix}`);
  }

  function updateChart() {
    if (!settings) return;
    const { questionCount, weak, strong } = settings;
    chart.replaceChildren(...createChartElements(chartWidth, settings, runs.at(-1)));
    chart.setAttribute(
      "aria-label",
      `How likely each score is on ${formatCount(questionCount, "question")}, for models ` +
        `whose true accuracies are ${toPoints(weak)}% and ${toPoints(strong)}%.`,
    );
  }

  function updateProbabilities() {
    const { upset, tie } = computeReversalProbability(settings);
    const independent = computeReversalProbability({ ...settings, correlation: 0 });
    setReadout("upset", formatProportion(upset));
    setReadout(
      "detail",
      settings.correlation
        ? `${formatProportion(independent.upset)} if independent`
        : `${formatProportion(tie)} for a tie alone`,
    );
    setReadout("interval", formatInterval(settings.weak, settings.questionCount));
    setReadout("interval-caption", `95% interval on a score of ${toPoints(settings.weak)}%`);
  }

  function clearResults() {
    chart.replaceChildren();
    chart.removeAttribute("aria-label");
    for (const name of ["upset", "interval"]) setReadout(name, "–");
    setReadout("detail");
    setReadout("interval-caption", "95% interval");
  }

  function updateRuns() {
    const upsetCount = runs.filter((run) => run.isUpset).length;
    const tally = `${formatCount(upsetCount, "upset")} in ${formatCount(runs.length, "run")}`;
    if (runs.length) {
      setReadout("last", ...describeRun(runs.at(-1), settings.questionCount));
      setReadout("tally", `${tally} (${formatPercent(upsetCount / runs.length)})`);
    } else {
      setReadout("last", "Nothing has run yet");
      setReadout("tally", tally);
    }
    const classNames = runs
      .slice(-HISTORY_LENGTH)
      .map((run) => (run.isUpset ? "wm-upset" : "wm-expected"));
    historyCells.forEach((cell, index) => {
      cell.className = classNames[index] ?? "";
    });
    updateChart();
  }

  function resetRuns() {
    runs = [];
    updateRuns();
  }

  function applySettings(newSettings) {
    settings = newSettings;
    for (const button of root.querySelectorAll("button")) button.disabled = !settings;
    if (settings) updateProbabilities();
    else clearResults();
    resetRuns();
  }

  function addRuns(runCount) {
    for (let index = 0; index < runCount; index++) runs.push(sampleRun(settings));
    updateRuns();
    updateChallenges();
  }

  onClick("once", () => addRuns(1));
  onClick("hundred", () => addRuns(100));
  onClick("reset", resetRuns);
  const inputs = createInputs(model, sliderValues, {
    onInput: applySettings,
    onCommit: updateChallenges,
  });
  query(".wm-title").after(inputs.element);
  inputs.loadTraits();
  const resizeObserver = new ResizeObserver(([entry]) => {
    chartWidth = entry.contentRect.width;
    updateChart();
  });
  resizeObserver.observe(chart);
  return () => resizeObserver.disconnect();
}

export default { render };
