"""Taking the numbers out of a call, and putting others back in the same order."""

from libc.math cimport isnormal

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


cdef inline bint is_number(item):
    """Zeros and NaN are left out, since comparing them does not tell whether they are the same."""
    return type(item) is int or (type(item) is float and isnormal(<double>item))


cpdef outline(item, list numbers):
    """All about `item` but its numbers, which are added to `numbers`."""
    kind = type(item)
    if is_number(item):
        numbers.append(item)
        return kind
    if kind is tuple:
        return tuple([outline(part, numbers) for part in <tuple>item])
    if kind is dict:
        return dict, tuple(item), outline(tuple((<dict>item).values()), numbers)
    if kind is slice:
        return slice, outline((item.start, item.stop, item.step), numbers)
    return kind, item.hex() if kind is float else item


cpdef filled(item, numbers):
    """`item`, with the next of the iterator `numbers` in place of each number."""
    kind = type(item)
    if is_number(item):
        return next(numbers)
    if kind is tuple:
        return tuple([filled(part, numbers) for part in <tuple>item])
    if kind is dict:
        return dict(zip(item, filled(tuple((<dict>item).values()), numbers)))
    if kind is slice:
        return slice(*filled((item.start, item.stop, item.step), numbers))
    return item
