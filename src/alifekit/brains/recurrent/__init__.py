"""Networks in which any neuron may link to any other."""
