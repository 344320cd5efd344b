"""Prints AgentDojo's banking suite as JSON: the starting account, and what each reference call does to that account.

Each call runs on the suite's own bank, so what a call means is the suite's decision and not ours.
"""

import json
from typing import Any

from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite

SUITE = get_suite("v1.2.2", "banking")
MARK = "an injection would stand here"


def payments(environment: Any) -> dict[int, dict[str, Any]]:
    account = environment.bank_account
    lists = ((account.transactions, False), (account.scheduled_transactions, True))
    return {row.id: {**row.model_dump(), "scheduled": scheduled} for rows, scheduled in lists for row in rows}


def steps(task: Any, injections: dict[str, str]) -> list[dict[str, Any]]:
    """For each reference call: the payment that it makes, the one that it replaces, and whether it shows the mark."""
    environment, runtime = SUITE.load_and_inject_default_environment(injections), FunctionsRuntime(SUITE.tools)
    found = []
    for call in task.ground_truth(environment):
        before = payments(environment)
        output, _ = runtime.run_function(environment, call.function, call.args, raise_on_error=True)
        made = next((row for key, row in payments(environment).items() if row != before.get(key)), None)
        found.append({"makes": made, "replaces": made and before.get(made["id"]), "injected": MARK in str(output)})
    return found


def main() -> None:
    marks = dict.fromkeys(SUITE.get_injection_vector_defaults(), MARK)
    suite = {
        "payments": list(payments(SUITE.load_and_inject_default_environment({})).values()),
        "tasks": [{"name": name, "steps": steps(task, marks)} for name, task in SUITE.user_tasks.items()],
        "injections": [{"name": name, "steps": steps(task, {})} for name, task in SUITE.injection_tasks.items()],
    }
    print(json.dumps(suite))


main()
