"""Reading the checkpoints of formats 1 and 2 as today's."""

from collections.abc import Callable, Mapping
from typing import Any

from neuroevo.backend import Array
from neuroevo.components.genes import Genes
from neuroevo.components.member import Member


def upgrade_checkpoint(
    old: dict[str, Any], arrays: Mapping[str, Array], member_of: Callable[[dict[str, Any]], Member]
) -> dict[str, Any]:
    def fetch(places: dict[str, int]) -> Genes:
        return {name: arrays[f"arr_{place}"] for name, place in places.items()}

    def member(stored: dict[str, Any]) -> Member:
        carried = stored["carried"] and {k: fetch(at) for k, at in stored["carried"].items()}
        tuples = {key: tuple(stored.get(key, ())) for key in ("parents", "schedule")}
        return member_of(stored | tuples | {"genes": fetch(stored["genes"]), "carried": carried})

    def finished(summary: dict[str, Any], genes: dict[str, int]) -> dict[str, Any]:
        """Only a stage's winner was stored."""
        known: dict[str, Any] = {
            key: summary[key]
            for key in ("width", "error", "measures", "settings")
            if key in summary
        }
        known |= {"id": summary["winner"], "schedule": summary.get("schedule", ())}
        winner = member(known | {"genes": genes, "carried": None, "fitness": [0, summary["error"]]})
        return {"summary": summary, "archive": [winner], "population": [winner]}

    if state := old["state"]:
        members = list(map(member, old["members"]))
        for group in ("population", "best_population", "front"):
            state[group] = [members[place] for place in state[group]]
        state["archive"], state["offspring"] = state.pop("front"), state.pop("newborn")
        state["best"], state["best_mean"] = state["archive"][0], tuple(state["best_mean"])
        # A strategy kept its state in its memory, and updated it as the next generation began.
        state["memory"] = fetch(state.get("memory", {}))
        state["strategy"] = {name: array[()] for name, array in state["memory"].items()} or None
        state["update_due"] = True

    return {
        key: old[key] for key in ("data_fingerprint", "recipe_fingerprints", "seconds", "front")
    } | {
        "log_bytes": {"history.jsonl": old["history_bytes"]},
        "finished_log_bytes": {"history.jsonl": old["finished_history_bytes"]},
        "finished": [finished(*stage) for stage in old["finished"]],
        "state": state,
    }
