"""Nodes for ComfyUI. `python -m inkwash.comfyui FOLDER` adds them to the ComfyUI in that folder.

`call` and `pictures` are the nodes' logic, on NumPy. The other modules need ComfyUI and PyTorch.
"""
