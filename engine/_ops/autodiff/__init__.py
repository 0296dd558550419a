"""Reverse-mode differentiation.

`pullback` differentiates traced code. `derivative` uses it to make the backward operator of one call, which is an
operator like any other and so has a derivative too. `recorder` links the calls made while recording as `nodes`, and
`backward` walks them. `tape` is what the layers above use.
"""
