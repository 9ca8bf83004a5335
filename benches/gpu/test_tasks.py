"""A task's crash or hang must not cost the others their results."""

import time
import unittest

from report import report
from tasks import Plan, Task


def shell(name: str, script: str) -> Task:
    return Task(name, [["sh", "-c", script]], 1)


class Running(unittest.TestCase):
    def test_each_ending_is_reported_and_the_later_tasks_run(self) -> None:
        checks = [
            shell("crash", "echo last words; kill -SEGV $$"),
            shell("hang", "echo so far; sleep 600"),
            Task("absent", [["./no-such-program"]], 1),
            Task("blocked", [["false"]], 100, "there is no GPU"),
        ]
        two_steps = Task("two steps", [["false"], ["echo", "too far"]], 1)
        plan = Plan([shell("slow model", "sleep 600")], checks, [two_steps, shell("last", "true")])
        reports, start = [], time.monotonic()
        plan.run(6, lambda: reports.append(report(plan.tasks())))

        self.assertLess(time.monotonic() - start, 60)
        endings = [task.result.split()[0].strip(":") for task in plan.tasks()]
        expected = ["FAILED", "STOPPED", "FAILED", "not", "STOPPED", "FAILED", "passed"]
        self.assertEqual(endings, expected)
        self.assertTrue(any("| hang | running |" in text and "so far" in text for text in reports))
        self.assertIn("last words", reports[-1])
        self.assertNotIn("too far", reports[-1])

    def test_steps_are_compared_with_pytorch_in_the_same_precision(self) -> None:
        def timed(precision: str, engine: str, steps: list[float]) -> Task:
            output = f'warning\n{{"seconds": {{"steps": {steps}}}}}'
            return Task("", [], times=("sd", precision, engine), result="passed", output=output)

        ours, theirs = timed("f16", "cuda:0", [9, 0.01, 0.01]), timed("f16", "PyTorch", [0.03])
        text = report([ours, timed("f32", "PyTorch", [0.5]), theirs])
        self.assertIn("| sd | f16 | cuda:0 | 10.0 | 100.0 | 3.00 |", text)


if __name__ == "__main__":
    unittest.main()
