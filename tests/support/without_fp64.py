"""A pytest plug-in for a device that lacks double precision: a test that was refused for that counts as skipped."""

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and "has no double precision" in report.capstderr + report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "the device has no double precision")
    return report
