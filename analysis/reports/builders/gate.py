"""The report on a gate: that of its comparison, under the gate's own three lines."""

from dataclasses import replace

from analysis.reports.builders.suites import add_gate_outcomes
from analysis.reports.document import Report
from analysis.tables.gate_result import Gate
from analysis.tables.suites import SuiteComparison


def build_gate_report(gate: Gate) -> Report:
    report = replace(gate.comparison.to_report(), summary=gate.full_summary)
    if isinstance(gate.comparison, SuiteComparison) and gate.checks:
        return add_gate_outcomes(report, gate.comparison, gate.checks)
    return report
