"""mmengine, on which the OpenMMLab projects are built."""
