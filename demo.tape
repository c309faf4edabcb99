# A recording of the demo. Run `vhs demo.tape` after `cargo build --release`.
Output target/demo.gif
Set Width 1500
Set Height 820
Set FontSize 15

Type "target/release/swarmdeck demo"
Enter
Wait+Screen@60s /Press Space to decide/
Sleep 1s
Type "ay"
Wait+Screen@60s /Designing a logo/
Sleep 4s
Type "m"
Type "Only write the coupon function."
Enter
Wait+Screen@60s /Press Space to decide/
Sleep 1s
Type "ay"
Sleep 2s
Wait+Screen@60s /Press Space to decide/
Type "ay"
Sleep 2s
Type "q"
