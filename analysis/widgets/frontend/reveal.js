// The reader selects a winner on a sample, then reveals the population. reveal.py sends both.

const TEMPLATE = `
<div class="wm-widget wm-reveal" role="group" aria-label="Pick a winner">
  <div class="wm-title"><b>Pick a winner.</b> <span class="wm-muted" data-readout="about"></span></div>
  <div class="wm-prompt">
    <button type="button" class="wm-primary" data-action="reveal"></button>
    <div role="status" data-readout="outcome"></div>
  </div>
  <div class="wm-options" role="radiogroup" aria-label="Models"></div>
  <div class="wm-small" data-readout="legend"></div>
</div>`;

const ROW_TEMPLATE = `
<label class="wm-option">
  <input type="radio"><span class="wm-muted"></span><span></span>
  <span class="wm-line" aria-hidden="true"><i></i><i></i><i></i></span><b></b><span class="wm-small"></span>
</label>`;

const ANIMATION = { duration: 900, easing: "ease-in-out" };
const ORDINAL_RULES = new Intl.PluralRules("en", { type: "ordinal" });
const ORDINAL_SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };

const formatOrdinal = (rank) => `${rank}${ORDINAL_SUFFIXES[ORDINAL_RULES.select(rank)]}`;

async function render({ model, el }) {
  const { models, sampleSize, populationSize } = await decodePayload(model);
  const { root, query, setReadout, onClick } = mountView(el, TEMPLATE);
  const plottedValues = models.flatMap(({ interval, scores }) => [
    ...interval,
    ...Object.values(scores),
  ]);
  const axisMin = Math.min(...plottedValues);
  const axisMax = Math.max(...plottedValues);
  const toOffset = (distance) => toCssPercent(distance / (axisMax - axisMin));
  const radioGroupName = `winner-${Math.random()}`;
  const rows = models.map(createRow);
  let isRevealed = false;
  const selectVisible = (values) => (isRevealed ? values.population : values.sample);

  function createRow({ name, color, interval, scores, labels, ranks }) {
    const element = instantiateTemplate(ROW_TEMPLATE);
    const [input, rankCell, nameCell, track, scoreCell, changeCell] = element.children;
    const [intervalBar, sampleTick, populationDot] = track.children;
    Object.assign(input, { name: radioGroupName, onchange: updateText });
    nameCell.textContent = name;
    element.style.setProperty("--color", color);
    intervalBar.style.left = toOffset(interval[0] - axisMin);
    intervalBar.style.right = toOffset(axisMax - interval[1]);
    sampleTick.style.left = toOffset(scores.sample - axisMin);
    populationDot.style.left = toOffset(scores.population - axisMin);
    return { name, labels, ranks, element, input, rankCell, scoreCell, changeCell };
  }

  function formatOutcome() {
    const selected = rows.find(({ input }) => input.checked);
    if (!isRevealed) {
      if (selected) return `Your pick: ${selected.name}.`;
      return `Which will be first on all ${formatInteger(populationSize)}?`;
    }
    const winners = rows.filter(({ ranks }) => ranks.population === 1);
    const result =
      winners.length > 1
        ? `${winners.length} models are tied for first.`
        : `${winners[0].name} comes first.`;
    if (!selected) return result;
    if (winners.includes(selected))
      return `${result} You picked ${winners.length > 1 ? "one of them" : "it"}.`;
    return `${result} Your pick, ${selected.name}, is ${formatOrdinal(selected.ranks.population)}.`;
  }

  function updateText() {
    for (const { input, rankCell, scoreCell, changeCell, ranks, labels } of rows) {
      const hasMoved = isRevealed && ranks.sample !== ranks.population;
      input.disabled = isRevealed;
      rankCell.textContent = selectVisible(ranks);
      scoreCell.textContent = selectVisible(labels);
      changeCell.textContent = hasMoved ? `was ${formatOrdinal(ranks.sample)}` : "";
    }
    const button = query("[data-action=reveal]");
    const legend = `Bars are 95% intervals from the ${formatInteger(sampleSize)}.`;
    if (isRevealed) {
      setReadout("about", `On all ${formatCount(populationSize, "question")}.`);
      setReadout("legend", `${legend} Dots are the scores on all.`);
      button.textContent = "Start again";
    } else {
      setReadout("about", `Scores on ${formatCount(sampleSize, "question")}.`);
      setReadout("legend", legend);
      button.textContent = `Reveal the other ${formatInteger(populationSize - sampleSize)}`;
    }
    root.dataset.revealed = isRevealed;
    setReadout("outcome", formatOutcome());
  }

  function sortRows() {
    const previousTops = rows.map(({ element }) => element.offsetTop);
    const sortedRows = [...rows].sort((a, b) => selectVisible(a.ranks) - selectVisible(b.ranks));
    query(".wm-options").replaceChildren(...sortedRows.map(({ element }) => element));
    updateText();
    if (!isRevealed || prefersReducedMotion()) return;
    rows.forEach(({ element }, index) => {
      const offset = `0 ${previousTops[index] - element.offsetTop}px`;
      element.animate({ translate: [offset, "0 0"] }, ANIMATION);
    });
  }

  onClick("reveal", () => {
    isRevealed = !isRevealed;
    sortRows();
  });
  sortRows();
}

export default { render };
