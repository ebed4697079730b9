"""The method interface: a record of pure functions, and what they are given."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
from jraph import GraphsTuple

from glnoise.errors import UserError
from glnoise.graph import Listed, Scalar, node_mask
from glnoise.limits import Count, Epoch, Limit
from glnoise.losses import masked_mean
from glnoise.methods.failure import Failure

Array = jax.Array
# Any pytree of arrays.
State = Any
Params = Any
Terms = Mapping[str, Array]
Prepared = TypeVar("Prepared")
Derived = TypeVar("Derived")
Memory = TypeVar("Memory")
Selection = Annotated[
    str, Limit.one_of("accuracy", "macro_f1", "adaptive", "loss", "either", "last")
]
# The fields of a task that are filled in as training begins.
_LATER = cast(Any, None)


class Task(NamedTuple, Generic[Prepared, Derived, Memory]):
    """All that a method may see. It holds no validation or test label.

    Attributes:
      graph: The graph, which may be pruned if the method has a `reach`.
      labels: `int32[N]`, the given labels of the training nodes, and -1 elsewhere.
      train: `bool[N]`, the training nodes.
      validation: `bool[N]`, the validation nodes.
      prepared: What the method's `prepare` returned.
      fit: `fit(key, method, task) -> Checkpoint` runs another stage of the training loop, such as
        pre-training or one round, selected on the same hidden validation labels.
      test: `bool[N]`, the test nodes.
      max_train: A static bound on the number of training nodes, if one is known.
      derived: What the method's `setup` returned.
      memory: What a method made by `remembering` holds at present.
      class_balance: The schedule's, which `weights` and `mean` obey.
      validate: `validate(logits)` is the accuracy of `[N, C]` logits on the validation labels.
        A second argument names another score: `macro_f1`, `likelihood` or `correlation`.
    """

    graph: GraphsTuple
    labels: Array
    train: Array
    validation: Array
    prepared: Prepared = _LATER
    fit: Callable[[Array, "Method", "Task"], "Checkpoint"] = _LATER
    test: Array | bool = False
    max_train: int | None = None
    derived: Derived = _LATER
    memory: Memory = _LATER
    class_balance: bool | None = None
    validate: Callable[..., Array] = _LATER

    @property
    def others(self) -> Array:
        """`bool[N]`, the nodes that are neither training nodes nor padding."""
        return node_mask(self.graph) & ~self.train

    def weights(self, num_classes: int) -> Array:
        """`[N]`, each training label's weight, one on average. Balanced, classes weigh alike."""
        if not self.class_balance:
            return jnp.asarray(self.train, jnp.float32)
        members = jax.nn.one_hot(self.labels, num_classes) * self.train[:, None]
        sizes = members.sum(axis=0)
        weights = (members / jnp.maximum(sizes, 1)).sum(axis=1)
        return weights * sizes.sum() / jnp.maximum((sizes > 0).sum(), 1)

    def mean(self, losses: Array, num_classes: int, among: Array | bool = True) -> Array:
        """The mean of `[N]` losses over the training nodes `among`, by their `weights`."""
        return masked_mean(losses, self.weights(num_classes) * among)

    def listed(self) -> Listed:
        """The training nodes as a padded list, for work that grows with their number."""
        if self.max_train is None:
            raise UserError(
                "This method lists its training nodes. Where the split is traced, give `train` a"
                " bound on their number, as `max_train`."
            )
        return Listed.of(self.train, self.max_train)


class Round(NamedTuple):
    """A round of pseudo-labelling. A method's history stacks them along a first axis.

    Attributes:
      labels: `int32[N]`, the given labels and the pseudo-labels so far, and -1 elsewhere.
      logits: `[N, C]`, those of the round's network.
      params: Its parameters, if they are kept.
      floor: The lowest confidence of a pseudo-label so far, if the method has one.
      dissent: `bool[N]`, where a perturbed view changes the prediction, if it has views.
    """

    labels: Array
    logits: Array
    params: Params = None
    floor: Array | None = None
    dissent: Array | None = None


class Checkpoint(NamedTuple, Generic[Derived]):
    """What the training loop selected.

    Attributes:
      state: The method's state after the selected epoch.
      epoch: That epoch, counted from 0.
      accuracy: Its validation accuracy.
      epochs_run: How many epochs ran before the loop stopped.
      failure: Which loss term, logit or part of the state stopped being finite, and when.
      derived: What the method's `setup` returned.
      history: If it was asked for, a value for each validated epoch: its number as `epoch`, each
        term as `loss_<name>`, and scores. Beyond the last epoch, `epoch` is -1 and the rest NaN.
    """

    state: State
    epoch: Array
    accuracy: Array
    epochs_run: Array
    failure: Failure
    derived: Derived = _LATER
    history: Mapping[str, Array] | None = None

    @property
    def diverged(self) -> Array:
        """Whether the run failed. `failure.describe()` says why."""
        return self.failure.happened


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How long to train, which epoch to keep, and what each label weighs.

    Attributes:
      epochs: The most epochs.
      patience: Stop after this many epochs without improvement. Zero never stops early.
      select: `accuracy` and `macro_f1` keep the first epoch of the highest such validation score.
        `adaptive` is the latter if one class has over two thirds of the validation labels, and else
        the former. `loss` keeps the last epoch of lowest validation loss (with the penalty),
        `either` the last that matched the record in accuracy or in loss, and `last` the last.
      class_balance: Whether all classes weigh alike in the loss, however many labels they have.
    """

    epochs: Count = 200
    patience: Epoch = 0
    select: Selection = "adaptive"
    class_balance: bool = dataclasses.field(default=False, kw_only=True)


class Minibatches(NamedTuple):
    """Makes an epoch of several steps, each of which gets a batch as its last argument.

    Attributes:
      draw: `(key, task) -> (count, batches)`, once an epoch. The batches are stacked in a pytree,
        and the first `count` are used.
      validate_every: Validate after so many epochs, and after the last.
    """

    draw: Callable[[Array, Any], tuple[Array | int, object]]
    validate_every: int = 1


class Method(NamedTuple):
    """A way to learn from a `Task`. Its state is any pytree of arrays.

    Attributes:
      init: `(key, task) -> state`.
      step: `(key, state, task, epoch) -> (state, terms)`: one epoch, and its named loss terms.
      predict: `(state, task) -> logits`, `[N, C]`. With several heads, `[heads, N, C]`; the first
        is then selected and scored.
      schedule: How long to train, and which epoch to keep.
      penalty: `(state) -> scalar`, added to the validation loss.
      react: `(state, task, improved) -> state`, told after each epoch which heads improved on
        validation, as `bool[heads]`.
      prepare: `(graph) -> pytree`, run once on the host. Its result is `task.prepared`. For whole
        graphs it gets the `Collection`.
      reach: Lets the graph be pruned to this many hops. Give it only if every loss term reads the
        logits of training nodes alone, and the state holds nothing per node.
      setup: `(key, task) -> pytree`, run once before each run's `init`, for what stays fixed
        while it trains, such as the outcome of pre-training. Its result is `task.derived`.
      rounds: `(derived) -> Round`, the history of a method that pseudo-labels. It is only reported.
      warmup: The epoch at which its last phase begins. Patience counts only from there.
      batches: With them, `step` is `(key, state, task, epoch, batch)`.
      params: `(checkpoint) -> params`, the selected network's, or None if it has no network.
    """

    init: Callable[[Array, Any], State]
    step: Callable[..., tuple[State, Terms]]
    predict: Callable[[State, Any], Array]
    schedule: Schedule = Schedule()
    penalty: Callable[[State], Scalar] = lambda state: 0.0
    react: Callable[[State, Any, Array], State] = lambda state, task, improved: state
    prepare: Callable[[Any], Any] | None = None
    reach: int | None = None
    setup: Callable[[Array, Task], Any] | None = None
    rounds: Callable[[Any], Round] | None = None
    warmup: int = 0
    batches: Minibatches | None = None
    params: Callable[[Checkpoint], Params] = lambda best: getattr(best.state, "params", None)

    def logits(self, checkpoint: Checkpoint, task: Task) -> Array:
        """The `[N, C]` logits of a checkpoint's first head."""
        logits = self.predict(checkpoint.state, task._replace(derived=checkpoint.derived))
        return logits[0] if logits.ndim == 3 else logits
