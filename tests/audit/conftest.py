import numpy as np
import pytest

from glnoise import audit, data
from glnoise.audit.detectors import Case, Workspace


@pytest.fixture(scope="session")
def workspace():
    return Workspace(data.generate(nodes=900, classes=3, features=16, degree=8, signal=1.5), 3)


@pytest.fixture(scope="session")
def corrupt(workspace):
    """Labels on two thirds of the nodes, of which the first few are moved to the next class."""

    def corrupt(rate):
        nodes, labels = np.arange(900), workspace.dataset.labels
        labels = np.where(nodes < 600 * rate, (labels + 1) % 3, labels)
        return Case(workspace, np.where(nodes < 600, labels, -1).astype(np.int32))

    return corrupt


@pytest.fixture(scope="session")
def case(corrupt):
    return corrupt(0.1)


@pytest.fixture(scope="session")
def auditor_of(workspace):
    """An auditor of the workspace's graph under other names or labels, with its compiled models."""

    def auditor_of(dataset, **options):
        auditor = audit.Auditor(dataset, **options)
        auditor._workspace = lambda classes: (
            workspace if classes == 3 else Workspace(workspace.dataset, classes)
        )
        return auditor

    return auditor_of
