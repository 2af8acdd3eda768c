"""A run's results as text, for the terminal and the report."""

from typing import Any

STAGE_COLUMNS = ["Stage", "Width", "Generations", "Children surviving", "Stack error", "Seconds"]


def score_label(score: str) -> str:
    return score.replace("_", " ").replace("svm", "SVM")


def score_text(name: str, value: float) -> str:
    return f"{value:.2%}" if "svm" in name or name.endswith("_rate") else f"{value:.4g}"


def stage_rows(metrics: dict[str, Any]) -> list[list[str]]:
    return [
        [
            f"{stage['stage']} {stage['genome']}",
            str(stage["width"]),
            str(stage["generations"]),
            f"{stage['offspring_survival']:.0%}" if stage["children_judged"] else "-",
            f"{stage['stack_error']:.4g}",
            f"{stage['seconds']:.1f}",
        ]
        for stage in metrics["stages"]
    ]


def result_rows(metrics: dict[str, Any]) -> list[list[str]]:
    return [
        *(
            [f"Test {score_label(key)}", score_text(key, value)]
            for key, value in metrics["test"].items()
        ),
        ["Encoder weights at zero", f"{metrics['zero_fraction']:.1%}"],
        ["Seconds", f"{metrics['seconds']:.1f}"],
    ]
