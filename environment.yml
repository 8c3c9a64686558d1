# All that scripts/build --conda, or pip install, needs. No part of it needs root.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - capstone >=5,<6
  - cmake
  - cpp-httplib
  - eigen
  - elfutils
  - fmt
  - gxx >=12
  - libdeflate
  - libhwy
  - liblzma-static
  - libpng
  - libzip
  - lldb
  - ninja
  - nlohmann_json
  - pip
  - pkg-config
  - scikit-build-core
  - sysroot_linux-64 2.28
  - tomlplusplus
  - utfcpp
  - xxhash
  - zlib
  - zstd-static
