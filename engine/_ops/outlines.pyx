"""Taking the integers out of a call, and putting others back in the same order."""

from engine._core.handles cimport Array


def described(tuple operands, tuple any_shape=None):
    """The operands' Kinds and their shapes, or `any_shape` for every array. A number's kind is its type."""
    cdef list kinds = [], shapes = []
    for x in operands:
        if isinstance(x, Array):
            kinds.append((<Array>x)._spec.kind)
            shapes.append(any_shape or (<Array>x)._spec.shape)
        else:
            kinds.append(type(x))
            shapes.append(())
    return tuple(kinds), tuple(shapes)


cpdef outline(item, list numbers):
    """All about `item` but its integers, which are added to `numbers`."""
    kind = type(item)
    if kind is int:
        numbers.append(item)
        return int
    if kind is tuple:
        return tuple([outline(part, numbers) for part in <tuple>item])
    if kind is dict:
        return dict, tuple(item), outline(tuple((<dict>item).values()), numbers)
    if kind is slice:
        return slice, outline((item.start, item.stop, item.step), numbers)
    return kind, item.hex() if kind is float else item


cpdef filled(item, numbers):
    """`item`, with the next of the iterator `numbers` in place of each integer."""
    kind = type(item)
    if kind is int:
        return next(numbers)
    if kind is tuple:
        return tuple([filled(part, numbers) for part in <tuple>item])
    if kind is dict:
        return dict(zip(item, filled(tuple((<dict>item).values()), numbers)))
    if kind is slice:
        return slice(*filled((item.start, item.stop, item.step), numbers))
    return item
