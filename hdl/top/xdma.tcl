# Builds xdma_top for a 7-series board with PCIe Gen2 x4. build.tcl sets part,
# channels and clock_mhz. This project has never run it, for it takes Vivado.
create_project -in_memory -part $part

file mkdir ip
create_ip -vendor xilinx.com -library ip -name xdma -module_name xdma_0 -dir ip -force
set_property -dict [list \
    CONFIG.pl_link_cap_max_link_width X4 \
    CONFIG.pl_link_cap_max_link_speed 5.0_GT/s \
    CONFIG.axi_data_width 128_bit \
    CONFIG.axisten_freq $clock_mhz \
    CONFIG.xdma_axi_intf_mm AXI_Stream \
    CONFIG.xdma_rnum_chnl $channels \
    CONFIG.xdma_wnum_chnl $channels \
    CONFIG.xdma_num_usr_irq 1 \
    CONFIG.pf0_msi_enabled true \
    CONFIG.pf0_msix_enabled false \
    CONFIG.cfg_mgmt_if false \
] [get_ips xdma_0]
generate_target all [get_ips xdma_0]
synth_ip [get_ips xdma_0]

read_verilog [list config.vh {*}[glob core/*.\[vV\] shell/*.v link/*.v top/*.v]]
set_property is_global_include true [get_files config.vh]
synth_design -top xdma_top -part $part

# XDMA places its lanes in an order of its own, which the board need not have.
reset_property LOC [get_cells -hierarchical -filter {REF_NAME =~ GT?E2_CHANNEL}]
read_xdc pins.xdc

opt_design
place_design
route_design
report_utilization -file utilization.txt
report_timing_summary -file timing.txt
if {[get_property SLACK [get_timing_paths]] < 0} {
    error "timing is not met; see timing.txt"
}
write_bitstream -force -bin_file accelnode.bit
