c_compiler_version: ["16.2.0"]
cxx_compiler_version: ["16.2.0"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"]
