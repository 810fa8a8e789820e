// The formulas of `analysis.upset`, repeated here because the reader's input is unknown at build
// time. tests/browser/test_explorer.py compares the two implementations.

const Z_95 = 1.959963984540054;

// The counts that hold all but 1e-20 of Binomial(trialCount, probability), as their `pmf` from
// `minCount` on. Each term follows from its neighbor, starting at the mode.
function computeBinomialSupport(trialCount, probability) {
  const mode = Math.min(trialCount, Math.floor((trialCount + 1) * probability));
  const halfWidth = Math.ceil(10 * Math.sqrt(trialCount * probability * (1 - probability))) + 35;
  const minCount = Math.max(0, mode - halfWidth);
  const maxCount = Math.min(trialCount, mode + halfWidth);
  const getRatioToNext = (k) => ((trialCount - k) * probability) / ((k + 1) * (1 - probability));
  const terms = new Float64Array(maxCount - minCount + 1);
  terms[mode - minCount] = 1;
  for (let k = mode; k < maxCount; k++) {
    terms[k + 1 - minCount] = terms[k - minCount] * getRatioToNext(k);
  }
  for (let k = mode - 1; k >= minCount; k--) {
    terms[k - minCount] = terms[k + 1 - minCount] / getRatioToNext(k);
  }
  const total = terms.reduce((sum, term) => sum + term);
  return { minCount, pmf: terms.map((term) => term / total) };
}

const multiplyStandardDeviations = (weak, strong) =>
  Math.sqrt(weak * (1 - weak) * strong * (1 - strong));

// The lowest and highest correlation of binary scores with these means: the Frechet bounds.
function computeCorrelationRange(weak, strong) {
  const scale = multiplyStandardDeviations(weak, strong);
  const jointRates = [Math.max(0, weak + strong - 1), weak];
  return jointRates.map((jointRate) => (scale ? (jointRate - weak * strong) / scale : 0));
}

// The probabilities that both models are correct, only the weak one, and only the strong one.
function computeJointRates({ weak, strong, correlation }) {
  const jointRate = weak * strong + correlation * multiplyStandardDeviations(weak, strong);
  const both = clamp(jointRate, 0, weak);
  return { both, weakOnly: weak - both, strongOnly: strong - both };
}

// P(the weak model ties or wins) and P(they tie): sums over the binomial discordant count m.
// Both conditional probabilities are 1 at m = 0, and follow from those at m - 1.
function computeReversalProbability(settings) {
  const { weakOnly, strongOnly } = computeJointRates(settings);
  const discordantRate = Math.min(1, weakOnly + strongOnly);
  if (discordantRate === 0) return { upset: 1, tie: 1 };
  const { minCount, pmf } = computeBinomialSupport(settings.questionCount, discordantRate);
  const winRate = weakOnly / discordantRate;
  let upsetGivenCount = 1;
  let evenSplit = 1; // P(tie | m), for the last even m
  let upset = 0;
  let tie = 0;
  for (let m = 0; m < minCount + pmf.length; m++) {
    const countProbability = m < minCount ? 0 : pmf[m - minCount];
    upset += countProbability * upsetGivenCount;
    if (m % 2 === 0) {
      tie += countProbability * evenSplit;
      upsetGivenCount -= evenSplit * (1 - winRate); // a tie, and then a loss
    } else {
      evenSplit *= (4 * winRate * (1 - winRate) * m) / (m + 1);
      upsetGivenCount += evenSplit / 2; // half of all ties end with a win
    }
  }
  return { upset: clamp(upset, 0, 1), tie };
}

const computeNormalHalfWidth = (accuracy, questionCount) =>
  Z_95 * Math.sqrt((accuracy * (1 - accuracy)) / questionCount);

function computeWilsonInterval(score, questionCount) {
  const weight = Z_95 ** 2 / questionCount;
  const center = (score + weight / 2) / (1 + weight);
  const halfWidth = Math.hypot(computeNormalHalfWidth(score, questionCount), weight / 2);
  return [-1, 1].map((sign) => clamp(center + (sign * halfWidth) / (1 + weight), 0, 1));
}
