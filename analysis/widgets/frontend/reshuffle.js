// The resampled leaderboard. reshuffle.py sends the scores and every test; this draws and samples.

const TEMPLATE = `
<div class="wm-widget wm-reshuffle" role="group" aria-label="Re-draw the leaderboard">
  <div class="wm-title">
    <b>Same models, other questions.</b>
    <span class="wm-muted">Who gets the crown this time?</span>
  </div>
  <div class="wm-controls">
    <div class="wm-buttons">
      <button type="button" class="wm-primary" data-action="once">Re-draw</button>
      <button type="button" data-action="hundred">Re-draw 100 times</button>
      <button type="button" data-action="reset">Reset</button>
    </div>
  </div>
  <div class="wm-status" role="status" data-readout="status"></div>
  <div role="table" aria-label="Leaderboard">
    <div class="wm-row wm-heading wm-small" role="row">
      <span class="wm-rank" role="columnheader" aria-label="Rank"></span>
      <span class="wm-name" role="columnheader">Model</span>
      <span class="wm-track" aria-hidden="true"></span>
      <span class="wm-score" role="columnheader">Score</span>
      <span class="wm-wins" role="columnheader">Crowns</span>
    </div>
    <div class="wm-rows" role="rowgroup"></div>
  </div>
  <button type="button" class="wm-more" data-action="more"></button>
  <div class="wm-small wm-legend" data-readout="legend"></div>
  <div class="wm-pair wm-section">
    <div class="wm-choices">
      <label><b>Compare</b> <select name="a" aria-label="Compare this model"></select></label>
      <label><b>with</b> <select name="b" aria-label="with this model"></select></label>
    </div>
    <div class="wm-pair-results">
      <div>
        <div data-readout="disagreements"></div>
        <div class="wm-split" aria-hidden="true"><i></i><i></i><i></i></div>
        <div class="wm-counts wm-small">
          <span data-readout="a-only"></span><span data-readout="b-only"></span>
        </div>
      </div>
      <div>
        <div>Gap <b data-readout="gap"></b>, <b data-readout="p"></b></div>
        <div class="wm-gap" aria-hidden="true"><i></i><i></i><i></i></div>
        <div class="wm-small" data-readout="interval"></div>
      </div>
    </div>
    <div class="wm-conclusion" role="status" data-readout="conclusion"></div>
  </div>
</div>`;

const ROW_TEMPLATE = `
<div class="wm-row" role="row">
  <span class="wm-rank" role="cell"><span></span><svg viewBox="0 0 16 13" aria-hidden="true"><path d="M0 2l4.5 4L8 0l3.5 6L16 2l-1.5 11h-13z"/></svg></span>
  <span class="wm-name" role="rowheader"></span>
  <span class="wm-track" aria-hidden="true"><i class="wm-shift"></i><i class="wm-observed"></i><i class="wm-dot"></i></span>
  <span class="wm-score" role="cell"></span>
  <span class="wm-wins" role="cell"><span></span><i></i></span>
</div>`;

const LEGEND =
  "Dots are this draw, and ticks the measured scores. Crowns count first places in your draws; " +
  "tied models share one equally.";
const COLLAPSED_ROW_COUNT = 12; // equals the limit of .wm-collapsed
const ANIMATION = { duration: 450, easing: "cubic-bezier(0.3, 0, 0.2, 1)" };

function formatWinRate(winRate) {
  if (winRate < 0.005) return "<1%";
  if (winRate >= 0.995 && winRate < 1 - 1e-9) return ">99%";
  return `${formatFixed(100 * winRate, 0)}%`;
}

// `winCount` is fractional, since tied models share a win.
function formatWins(winCount, drawCount) {
  if (winCount === 0) return "0";
  return `${formatInteger(Number(winCount.toFixed(1)))} (${formatWinRate(winCount / drawCount)})`;
}

// At most five multiples of 1, 2 or 5 times a power of ten, between `min` and `max`.
function computeTicks(min, max) {
  const magnitude = 10 ** Math.floor(Math.log10((max - min) / 4));
  const step =
    magnitude * [1, 2, 5, 10].find((factor) => (max - min) / (factor * magnitude) <= 4.5);
  const firstMultiple = Math.ceil(min / step - 1e-9);
  const lastMultiple = Math.floor(max / step + 1e-9);
  const length = lastMultiple - firstMultiple + 1;
  return Array.from({ length }, (_, index) => (firstMultiple + index) * step);
}

function createRow({ name, fullName, color }) {
  const element = instantiateTemplate(ROW_TEMPLATE);
  const getCell = (cellName) => element.querySelector(`.wm-${cellName}`);
  element.style.setProperty("--color", color);
  Object.assign(getCell("name"), { textContent: name, title: fullName });
  return { element, getCell, position: 0 };
}

async function render({ model, el }) {
  const data = await decodePayload(model);
  const { models } = data;
  const view = mountView(el, TEMPLATE);
  const { query, setReadout, onClick } = view;
  const rowGroup = query(".wm-rows");
  const rows = models.map(createRow);
  const unitScores = models.map(({ bitPlanes }) => decodeScores(bitPlanes, data));
  let scores;
  let drawCount;
  let winCounts;

  const formatScore = (score) =>
    data.isPercent
      ? `${formatFixed(100 * score, data.decimals)}%`
      : formatFixed(score, data.decimals);
  const formatTick = (tick) =>
    data.isPercent ? `${Number((100 * tick).toFixed(2))}%` : Number(tick.toPrecision(8));
  // Mathematically equal sums can differ by floating-point error.
  const isBetter = (score, otherScore) => data.sign * (score - otherScore) > data.tieTolerance;
  const getRank = (score) => 1 + scores.filter((otherScore) => isBetter(otherScore, score)).length;

  const sizeSlider = createSlider(model, {
    trait: "size",
    label: "Questions in a draw",
    values: data.samples.map(({ questionCount }) => questionCount),
    formatLabel: formatInteger,
    formatAriaText: (count) => formatCount(count, "question"),
    onInput: resetDraws,
  });
  const getSample = () => data.samples[sizeSlider.getIndex()];

  function updateAxis(ticks, toFraction) {
    const labels = ticks.map((tick) => {
      const label = document.createElement("span");
      label.textContent = formatTick(tick);
      label.style.left = toCssPercent(toFraction(tick));
      return label;
    });
    query(".wm-heading .wm-track").replaceChildren(...labels);
  }

  function updateRow(index, rank, toFraction) {
    const { element, getCell } = rows[index];
    const observed = toFraction(models[index].score);
    const resampled = toFraction(scores[index]);
    const barLength = drawCount ? winCounts[index] / Math.max(...winCounts) : 0;
    element.dataset.winner = drawCount > 0 && rank === 1;
    getCell("rank").firstChild.textContent = rank;
    getCell("score").textContent = drawCount ? formatScore(scores[index]) : models[index].label;
    getCell("observed").style.left = toCssPercent(observed);
    getCell("dot").style.left = toCssPercent(resampled);
    getCell("shift").style.left = toCssPercent(Math.min(observed, resampled));
    getCell("shift").style.right = toCssPercent(1 - Math.max(observed, resampled));
    getCell("wins").firstChild.textContent = formatWins(winCounts[index], drawCount);
    getCell("wins").lastChild.style.setProperty("--length", barLength);
    getCell("wins").classList.toggle("wm-none", winCounts[index] === 0);
  }

  function animateRow(row, newPosition, previousDotLeft) {
    const offset = `0 ${100 * (row.position - newPosition)}%`;
    row.element.animate({ translate: [offset, "0 0"] }, ANIMATION);
    row.getCell("dot").animate({ left: previousDotLeft, offset: 0 }, ANIMATION);
    row.getCell("shift").animate({ opacity: 0, offset: 0 }, ANIMATION);
  }

  function formatStatus(ranks) {
    if (drawCount === 0) {
      return `The leaderboard as measured, on all ${formatCount(data.questionCount, "question")}.`;
    }
    const winners = models.filter((_, index) => ranks[index] === 1);
    const outcome =
      winners.length > 1 ? `${winners.length} models share` : `${winners[0].name} takes`;
    return `Draw ${formatInteger(drawCount)}: ${outcome} the crown.`;
  }

  function updateLeaderboard() {
    const sample = getSample();
    const visibleCount = rowGroup.classList.contains("wm-collapsed")
      ? COLLAPSED_ROW_COUNT
      : models.length;
    const axisMin = Math.min(...sample.lowerLimits.slice(0, visibleCount));
    const axisMax = Math.max(...sample.upperLimits);
    const toFraction = (score) => (score - axisMin) / (axisMax - axisMin);
    const ranks = scores.map(getRank);
    const order = [...models.keys()].sort((a, b) => ranks[a] - ranks[b]);
    const isAnimated = drawCount > 0 && !prefersReducedMotion();
    rowGroup.replaceChildren(...order.map((index) => rows[index].element));
    order.forEach((index, position) => {
      const row = rows[index];
      const previousDotLeft = row.getCell("dot").style.left;
      updateRow(index, ranks[index], toFraction);
      if (isAnimated) animateRow(row, position, previousDotLeft);
      row.position = position;
    });
    updateAxis(computeTicks(axisMin, axisMax), toFraction);
    setReadout("status", formatStatus(ranks));
  }

  function resetDraws() {
    scores = models.map(({ score }) => score);
    drawCount = 0;
    winCounts = models.map(() => 0);
    updateLeaderboard();
  }

  function addDraws(count) {
    for (let drawIndex = 0; drawIndex < count; drawIndex++) {
      scores = resampleScores(unitScores, getSample().unitCounts, data);
      const bestScore = data.sign * Math.max(...scores.map((score) => data.sign * score));
      const winnerIndices = [...scores.keys()].filter(
        (index) => !isBetter(bestScore, scores[index]),
      );
      for (const index of winnerIndices) winCounts[index] += 1 / winnerIndices.length;
    }
    drawCount += count;
    updateLeaderboard();
  }

  function setCollapsed(isCollapsed) {
    const button = query(".wm-more");
    rowGroup.classList.toggle("wm-collapsed", isCollapsed);
    button.textContent = isCollapsed
      ? `Show all ${models.length}`
      : `Show the top ${COLLAPSED_ROW_COUNT}`;
    button.ariaExpanded = !isCollapsed;
    updateLeaderboard();
  }

  onClick("once", () => addDraws(1));
  onClick("hundred", () => addDraws(100));
  onClick("reset", resetDraws);
  onClick("more", ({ target }) => setCollapsed(target.ariaExpanded === "true"));
  query(".wm-controls").prepend(sizeSlider.element);
  setReadout("legend", `${LEGEND} ${data.note}`);
  query(".wm-more").hidden = models.length <= COLLAPSED_ROW_COUNT;
  query(".wm-pair").hidden = models.length < 2;
  if (models.length > 1) mountPairPanel(model, data, view);
  resetDraws();
  setCollapsed(true);
}

export default { render };
