from neuroevo import Tensor, ops


def contrastive_loss(codes: Tensor, others: Tensor, temperature: Tensor) -> Tensor:
    """InfoNCE: the cross-entropy of picking each row's other code from the batch, by angle."""
    centre = ops.mean(others, axis=0)
    first, second = (_unit(batch - centre) for batch in (codes, others))
    similarities = ops.matmul(first, ops.transpose(second)) / temperature
    own = ops.sum(first * second, axis=1) / temperature
    return ops.mean(ops.logsumexp(similarities, axis=1) - own)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(ops.square(vectors), axis=1, keepdims=True) + 1e-6)
