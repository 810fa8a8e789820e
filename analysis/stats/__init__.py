"""Every formula and decision rule, as functions of NumPy arrays. Start with `evidence.py`.

From scores to one verdict:
    estimators.py           Scores in; means, standard errors and degrees of freedom out
    variance.py             The variance over questions, clusters and strata
    shared_questions.py     The variance that a suite gains if its benchmarks share questions
    variance_components.py  The variance over runs
    repeats.py              Averages over repeated samples, and pass@k
    evidence.py             Chooses the test and the interval
    mcnemar.py, melded.py   The test and the interval for binary scores
    paired_t.py             The test and the interval for other scores, with their guards
    differences.py          The facts about a pair's scores that those guards use
    intervals.py            Intervals for one model's score
    unbounded.py            The interval for a mean with no upper bound
    decisions.py            Significance and equivalence

Beyond one pair:
    multitest.py, ranks.py, selection_bias.py, breakdown.py  Many tests at once
    noninferiority.py, gate.py                               The gate
    cost.py, drift.py, limits.py                             Cost, drift, and their limits
    power.py, planning.py                                    Power and sample size
    bootstrap.py, rank_stability.py, rank_reversal.py        How often a ranking changes
    betting.py, sequential.py, elimination.py                E-values, repeated looks, races
    totals.py, alternatives.py                               Totals, textbook methods

`arrays.py` states the indexing conventions, and `binomial.py` has the binomial distribution.
`_kernels.py` holds blocking, caching and bit packing, and no formulas.
"""
