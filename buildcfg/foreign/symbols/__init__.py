"""What a source file defines, found without compiling its kernels. Standard library only."""
