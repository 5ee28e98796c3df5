"""What works on a graph value in Paddle 3.3.1. The tests try the functions and missing members for real."""

from modellint.libraries.paddle.functions import words

NUMPY_DELEGATES = words(
    """abs absolute exp expm1 log log2 log10 log1p sqrt square sin cos tan tanh sinh cosh round around negative
    reciprocal sum mean prod argmax argmin cumsum squeeze flip ndim shape size nan_to_num clip power add multiply
    subtract divide swapaxes split"""
)
"""These end up calling an operator or a method of the same name, which a graph value has."""
NUMPY_SOMETIMES = words(
    """all any argsort nonzero isscalar iterable result_type true_divide floor_divide mod remainder positive moveaxis
    take array_split conj conjugate"""
)
"""Whether these work depends on the dtype or the other arguments, so nothing is said about them."""
EAGER_ONLY = words(
    "tolist data set_value backward clear_grad copy_ fill_ zero_ fill_diagonal_ data_ptr is_leaf retain_grads"
)
IN_PLACE = words(
    """abs_ add_ ceil_ clip_ cos_ cumsum_ divide_ elu_ exp_ flatten_ floor_ hardtanh_ leaky_relu_ lerp_ log_
    masked_fill_ multiply_ neg_ pow_ reciprocal_ relu_ remainder_ reshape_ round_ rsqrt_ scale_ scatter_ sigmoid_ sin_
    softmax_ sqrt_ square_ squeeze_ subtract_ tanh_ tril_ triu_ unsqueeze_"""
)
"""These run the function without the underscore instead."""
VIEWS = words("slice strided_slice index_select unbind unsqueeze squeeze transpose diagonal flatten reshape as_real")
"""Paddle takes the argument and the result of these to share their memory."""
EAGER_DTYPES = {
    "isin": words("bool uint8 int8 int16"),
    **dict.fromkeys(words("histogramdd inner mm nanmean tensordot var"), words("int32 int64")),
}
"""These check the dtype of their first argument only while converting."""
ARRAY_ONLY = words("copy fill tobytes flat nbytes searchsorted")
PLAIN_ATTRIBUTES = words("dtype place name stop_gradient persistable trainable device is_cuda")
PLAIN_METHODS = words("dim ndimension element_size is_floating_point is_complex is_integer is_contiguous")
SIZED_BY_LIST = words("zeros ones full empty rand randn uniform arange linspace eye tile")
"""These cannot take the -1 that stands for a dynamic size."""
