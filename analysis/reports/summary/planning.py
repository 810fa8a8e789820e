"""Sentences about a plan, its assumptions, and the probability of an upset."""

from analysis.reports.document import Summary
from analysis.tables import wording
from analysis.tables.assumptions import AssumptionsAtGap, Pilot
from analysis.tables.planning import Plan
from analysis.tables.upsets import Upset

MIN_SUGGESTED_SAMPLE_COUNT = 10


def summarize_plan(plan: Plan) -> Summary:
    actions = [_describe_more_samples(plan)]
    if plan.no_worse and plan.solved_for == "questions":
        actions.insert(0, f"If only a larger loss must be ruled out, {plan.no_worse:,} suffice.")
    if plan.source:
        reason = f"That assumes new questions like the pilot's {plan.pilot_questions:,}."
        if plan.source.averaging.weights:
            reason = f"{reason[:-1]}, and holds only for the average of its benchmarks."
        actions.append("Fix the number of questions before you look at the results.")
    else:
        actions.append("To measure how your own models differ, add --pilot with their results.")
        reason = f"That assumes that a question's gap has variance {plan.variance:.3g}."
        if plan.disagreement is not None:
            rate = wording.format_probability(plan.disagreement)
            reason = f"That assumes that the models disagree on {rate} of questions."
    return Summary(_describe_answer(plan), reason, list(filter(None, actions)))


def _describe_answer(plan: Plan) -> str:
    test = f"at the {wording.format_percent(plan.level)} level"
    if plan.comparisons > 1:
        test += f", allowing for {plan.comparisons:,} comparisons"
    is_computed = plan.solved_for == "power"
    format_power = wording.format_probability if is_computed else wording.format_percent
    frequency = f"{format_power(plan.power)} of the time {test}"
    goal = f"a true gap of {wording.format_points(plan.gap or 0, plan.bounds)}"
    if plan.margin is not None:
        margin = wording.format_points(plan.margin, plan.bounds)
        goal = f"equivalence within {margin}, for tied models,"
    if plan.questions is None:
        return f"Even a billion questions would not detect {goal} {frequency}."
    size = wording.format_count(plan.questions, "question")
    if plan.gap is None:
        return f"With {size}, no possible gap would be detected {frequency}."
    if plan.solved_for == "questions":
        return f"It takes {size} to detect {goal} {frequency}."
    return f"With {size}, {goal} is detected {frequency}."


def _describe_more_samples(plan: Plan) -> str:
    """Return the answer for the first feasible option with at least twice the samples."""
    min_sample_count = max(MIN_SUGGESTED_SAMPLE_COUNT, 2 * plan.samples)
    for option in plan.more_samples:
        if not (option.questions and option.gap and option.samples >= min_sample_count):
            continue
        answers = {
            "questions": wording.format_count(option.questions, "question"),
            "gap": wording.format_points(option.gap, plan.bounds),
            "power": wording.format_probability(option.power),
        }
        unit = "samples per question" if plan.run_variance is None else "runs of each"
        verb = "it takes" if plan.questions is None else "that becomes"
        return f"With {option.samples} {unit}, {verb} {answers[plan.solved_for]}."
    return ""


def describe_assumptions(subject: AssumptionsAtGap) -> str:
    model, gap = subject.assumptions, subject.unit_gap
    discordant_rate = model.compute_discordant_rate(gap)
    if discordant_rate is None:
        variance = model.compute_question_variance(gap) * model.score_range**2
        text = f"a question's gap has variance {variance:.3g}"
    else:
        text = f"the models disagree on {wording.format_probability(discordant_rate)} of questions"
    if model.accuracy is not None:
        accuracy = wording.format_percent(model.accuracy)
        dependence = f"correlated {model.correlation:g}" if model.correlation else "independent"
        text = f"the weaker model scores {accuracy} and the answers are {dependence}, so {text}"
    if model.run_variance is not None:
        deviation = wording.format_points(model.run_variance**0.5 * model.score_range, model.bounds)
        runs = wording.format_count(model.sample_count, "run")
        text += f", with {runs} of each and a gap that moves by {deviation} from run to run"
    elif model.sample_variance is not None:
        samples = wording.format_count(model.sample_count, "sample")
        variance = model.sample_variance * model.score_range**2
        text += f", with {samples} per question and a variance among samples of {variance:.3g}"
    sentence = f"This assumes that {text}."
    return f"{sentence} {_describe_pilot(model.pilot)}" if model.pilot else sentence


def _describe_pilot(pilot: Pilot) -> str:
    results = pilot.context.results
    models = wording.join_names(pilot.context.display_names)
    text = f"That comes from {models} on {len(results.questions):,} pilot questions"
    if results.tasks:
        text += f", for the average of {len(results.tasks)} benchmarks only"
    if pilot.discordant_interval:
        low, high = map(wording.format_probability, pilot.discordant_interval)
        text += f", where they disagree on {pilot.discordant_count:,} (plausibly {low} to {high})"
    elif pilot.context.cluster:
        text += ", if new questions come in new clusters like those"
    return f"{text}."


def summarize_upset(result: Upset) -> Summary:
    size = wording.format_count(result.questions, "question")
    weak, strong = wording.format_percent(result.weak), wording.format_percent(result.strong)
    upset, tie = wording.format_probability(result.upset), wording.format_probability(result.tie)
    reason = f"That is with independent answers; ties alone are {tie}."
    if result.correlation:
        reason = (
            f"That is with answers correlated {result.correlation:g}; with independent answers "
            f"it is {wording.format_probability(result.independent_upset)}."
        )
    threshold = wording.format_percent(result.under)
    action = f"Even ten million questions do not bring that under {threshold}."
    if result.smallest_benchmark is not None:
        min_size = wording.format_count(result.smallest_benchmark, "question")
        action = f"To keep upsets under {threshold}, use at least {min_size}."
    return Summary(
        f"On {size}, a true {weak} model ties or beats a true {strong} model {upset} of the time.",
        reason,
        [action],
    )
