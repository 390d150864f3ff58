"""A pytest plug-in for a device without double precision or long loops: a test refused for that is skipped."""

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    for lack in ("has no double precision", "cuts long loops short"):
        if report.failed and lack in report.capstderr + report.longreprtext:
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, f"the device {lack}")
    return report
