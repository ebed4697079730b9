import pytest

from glnoise.runtime.cluster import slurm_gpus


@pytest.mark.parametrize(
    ("visible", "tasks", "shares"),
    [
        (["0,1,2,3"], "5", [[0, 1, 2, 3]]),
        (["0,1,2,3"] * 4, "4,5,6,7", [[0], [1], [2], [3]]),
        (["0,1,2,3"] * 3, "0,1,2", [[0, 3], [1], [2]]),
        (["0,1,2,3"] * 5, "0,1,2,3,4", [[0], [1], [2], [3], [0]]),
        (["0,1", "2,3"], "0,1", [[0, 1], [0, 1]]),  # --gpus-per-task=2
        (["0"] * 4, "0,1,2,3", [[0]] * 4),  # --gpus-per-task=1, renumbered by a cgroup
        ([""], "0", [None]),
    ],
)
def test_the_tasks_on_a_host_share_its_four_gpus(visible, tasks, shares):
    host = {"SLURM_GPUS_ON_NODE": "4", "SLURM_GTIDS": tasks}
    own = [{"CUDA_VISIBLE_DEVICES": x, "SLURM_LOCALID": str(i)} for i, x in enumerate(visible)]
    assert [slurm_gpus(host | variables) for variables in own] == shares


def test_outside_slurm_jax_decides():
    assert slurm_gpus({"CUDA_VISIBLE_DEVICES": "0,1"}) is None
