# The README's recording. Run `vhs demo.tape` after `cargo build --release`.
Output docs/demo.gif
Set Width 1280
Set Height 680
Set Padding 8
Set FontSize 14
Set Framerate 8

Hide
Type "target/release/swarmdeck demo"
Enter
Wait+Screen@60s /working/
Show
Wait+Screen@60s /Press Space to decide/
Type "3"
Sleep 2s
Type "1 "
Sleep 2s
Type "d"
Sleep 2s
Type "a"
Sleep 1s
Type "y"
Wait+Screen@60s /Designing a logo/
Sleep 4s
Type "m"
Type "Only write the coupon function."
Enter
Wait+Screen@60s /Press Space to decide/
Type "2"
Sleep 2s
Hide
Type "q"
Sleep 2s
