executable('mlp', 'mlp.c', include_directories: public_includes, link_with: librocstrap)
