! A static array, filled after a calm.
program static
  implicit none
  real(8), save :: grid(45000000)
  call sleep(12)
  grid = command_argument_count() + 1
  print *, grid(command_argument_count() + 1)
end program
