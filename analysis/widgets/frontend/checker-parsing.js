// Parsing the checker's inputs, by the rules of `analysis.gap`. Scores are exact BigInt ratios.

const MAX_SCORE_LENGTH = 30;
const COUNT_PATTERN = /^(\d+) ?\/ ?(\d+)$/;
const AMBIGUOUS_COMMA_PATTERN = /^[1-9]\d{0,2},\d{3}$/;
const INVERSE_TOLERANCE = 10n ** 12n; // Python allows 1e-12 for a score that was a float
const SCORE_ADVICE =
  "Type each score as a percentage, a fraction or a count: 71.8%, 0.718 or 1436/2000.";

// A score as numerator / denominator. `step` is the value of its last digit in the numerator,
// and a bare score has neither a % sign nor a denominator.
function parseScore(input) {
  const text = input.trim().replace(/\s+/g, " ");
  const countMatch = text.replace(GROUP_SEPARATOR, "$1").match(COUNT_PATTERN);
  const numberMatch = text.match(NUMBER_PATTERN);
  if (text.length > MAX_SCORE_LENGTH || !(countMatch || numberMatch))
    throw new InputError(SCORE_ADVICE);
  if (countMatch) {
    return {
      text,
      numerator: BigInt(countMatch[1]),
      denominator: BigInt(countMatch[2]),
      step: 0n,
      isCount: true,
    };
  }
  if (AMBIGUOUS_COMMA_PATTERN.test(text)) {
    throw new InputError(
      `${text} could hold a decimal comma or a thousands mark. If it is a percentage, add its % sign.`,
    );
  }
  const [, integerDigits, decimalDigits, exponent = 0, percentSign] = numberMatch;
  const decimals = decimalDigits.length - Number(exponent) + (percentSign ? 2 : 0);
  const step = 10n ** BigInt(Math.max(-decimals, 0));
  const numerator = BigInt(integerDigits + decimalDigits) * step;
  const denominator = 10n ** BigInt(Math.max(decimals, 0));
  return { text, numerator, denominator, step, isBare: !percentSign };
}

// A bare 71.8 can be neither a fraction nor a count, so it makes both bare scores percentages.
function resolveUnits(scores) {
  const bareScores = scores.filter(({ isBare }) => isBare);
  const percentage = bareScores.find(
    ({ text, numerator, denominator }) => numerator >= 2n * denominator && /[.,]\d/.test(text),
  );
  if (!percentage) return scores;
  const ambiguous = bareScores.find(
    ({ numerator, denominator }) => numerator > 0n && numerator <= denominator,
  );
  if (ambiguous) {
    throw new InputError(
      `Beside ${percentage.text}, ${ambiguous.text} could be a fraction or a percentage. Write every percentage with its % sign.`,
    );
  }
  return scores.map((score) =>
    score.isBare
      ? { ...score, text: `${score.text}%`, denominator: 100n * score.denominator }
      : score,
  );
}

function divideRoundingHalfToEven(dividend, divisor) {
  const quotient = dividend / divisor;
  const excess = 2n * (dividend % divisor) - divisor;
  const roundsUp = excess > 0n || (excess === 0n && quotient % 2n === 1n);
  return roundsUp ? quotient + 1n : quotient;
}

// The nearest count of correct answers, and the range of counts that round to the score. If that
// range is empty, the score is not attainable.
function inferCorrectCount({ text, numerator, denominator, step, isCount }, questionCount) {
  const size = BigInt(questionCount);
  if (isCount && denominator !== size) {
    throw new InputError(`${text} must be out of ${formatCount(questionCount, "question")}.`);
  }
  if (numerator > denominator) {
    throw new InputError(
      `${text} is above 100%. Write 71.8% for a percentage, 1436/2000 for a count.`,
    );
  }
  const count = Number(divideRoundingHalfToEven(numerator * size, denominator));
  // The unrounded score is within (center ± halfWidth) / divisor.
  const center = 2n * numerator * INVERSE_TOLERANCE;
  const halfWidth = step * INVERSE_TOLERANCE + 2n * denominator;
  const divisor = 2n * denominator * INVERSE_TOLERANCE;
  const minCount = Math.max(0, Number(((center - halfWidth) * size + divisor - 1n) / divisor));
  const maxCount = Math.min(questionCount, Number(((center + halfWidth) * size) / divisor));
  if (minCount > maxCount)
    return { text, count, minCount: count, maxCount: count, isAttainable: false };
  return { text, count, minCount, maxCount, isAttainable: true };
}

// The result of `inferCorrectCount` for each of `inputs`. Throws an InputError with advice.
function parseScores(inputs, questionCount) {
  const scores = resolveUnits(inputs.map(parseScore));
  validateQuestionCount(questionCount);
  return scores.map((score) => inferCorrectCount(score, questionCount));
}
